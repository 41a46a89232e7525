#include "worker/capture/preload/system.h"

#include "worker/capture/preload/protocol.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum {
    ANYONE = 0666,
    CLOCK_TYPE_BITS = 3,
};

static _Atomic bool sealed;
static pid_t sealed_pid;
static char sealed_folder[PATH_MAX];

#ifdef __x86_64__
static long enter_kernel(long number, const long argument[6]) {
    register long r10 __asm__("r10") = argument[3];
    register long r8 __asm__("r8") = argument[4];
    register long r9 __asm__("r9") = argument[5];
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(argument[0]), "S"(argument[1]), "d"(argument[2]), "r"(r10), "r"(r8),
                       "r"(r9)
                     : "rcx", "r11", "memory");
    return number;
}
#elif defined __aarch64__
static long enter_kernel(long number, const long argument[6]) {
    register long x8 __asm__("x8") = number;
    register long x0 __asm__("x0") = argument[0];
    register long x1 __asm__("x1") = argument[1];
    register long x2 __asm__("x2") = argument[2];
    register long x3 __asm__("x3") = argument[3];
    register long x4 __asm__("x4") = argument[4];
    register long x5 __asm__("x5") = argument[5];
    __asm__ volatile("svc 0"
                     : "+r"(x0)
                     : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5)
                     : "memory");
    return x0;
}
#else
#error "the capture library is for x86-64 and AArch64"
#endif

static long call_with(long number, va_list rest) {
    long arguments[6];
    for (size_t i = 0; i < 6; i++)
        arguments[i] = va_arg(rest, long);
    long result = enter_kernel(number, arguments);
    if (result >= 0 || result < -4095)
        return result;
    errno = (int)-result;
    return -1;
}

long system_call(long number, ...) {
    if (sealed) {
        errno = EPERM;
        return -1;
    }
    va_list rest;
    va_start(rest, number);
    long result = call_with(number, rest);
    va_end(rest);
    return result;
}

long system_call_for_program(long number, ...) {
    va_list rest;
    va_start(rest, number);
    long result = call_with(number, rest);
    va_end(rest);
    return result;
}

void system_seal(void) {
    buffers_reserve();
    sealed_pid = system_pid();
    system_folder(sealed_folder);
    sealed = true;
}

void system_unseal(void) {
    sealed = false;
}

bool system_is_sealed(void) {
    return sealed;
}

void *find_next(void **slot, const char *name) {
    if (!*slot)
        *slot = dlsym(RTLD_NEXT, name);
    return *slot;
}

void path_add(Path *path, const char *text) {
    while (*text && path->length + 1 < sizeof path->text)
        path->text[path->length++] = *text++;
    path->text[path->length] = '\0';
}

void path_add_number(Path *path, uint64_t number, unsigned base) {
    char digits[21] = {0};
    char *first = &digits[sizeof digits - 1];
    do {
        *--first = "0123456789abcdef"[number % base];
        number /= base;
    } while (number);
    path_add(path, first);
}

static struct rlimit get_limit(int resource) {
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
    system_call(SYS_prlimit64, 0, resource, NULL, &limit);
    return limit;
}

static void set_limit(int resource, rlim_t soft, rlim_t hard) {
    int saved = errno;
    system_call(SYS_prlimit64, 0, resource, &(struct rlimit){soft, hard}, NULL);
    errno = saved;
}

static int open_once(const char *path, int flags) {
    return (int)(path ? system_call(SYS_openat, AT_FDCWD, path, flags | O_CLOEXEC, ANYONE)
                      : system_call(SYS_memfd_create, "profile", MFD_CLOEXEC));
}

int system_open(const char *path, int flags) {
    int descriptor = open_once(path, flags);
    if (descriptor < 0 && errno == EMFILE) {
        struct rlimit limit = get_limit(RLIMIT_NOFILE);
        set_limit(RLIMIT_NOFILE, limit.rlim_max, limit.rlim_max);
        descriptor = open_once(path, flags);
        set_limit(RLIMIT_NOFILE, limit.rlim_cur, limit.rlim_max);
    }
    if (descriptor >= 0 && flags & O_CREAT)
        system_call(SYS_fchmod, descriptor, ANYONE); /* whatever the test's umask */
    return descriptor;
}

int system_scratch_file(void) {
    return system_open(NULL, 0);
}

static bool write_whole(int descriptor, const struct iovec *parts, int count, size_t size) {
    long written = system_call(SYS_writev, descriptor, parts, count);
    if (written >= 0 && (size_t)written < size)
        errno = ENOSPC;
    return (size_t)written == size;
}

static bool lift_size_limit(struct rlimit limit, rlim_t needed) {
    if (needed > limit.rlim_max) {
        errno = EFBIG;
        return false;
    }
    set_limit(RLIMIT_FSIZE, limit.rlim_max, limit.rlim_max);
    return true;
}

bool system_write(int descriptor, const struct iovec *parts, int count) {
    size_t size = 0;
    for (int i = 0; i < count; i++)
        size += parts[i].iov_len;
    struct rlimit limit = get_limit(RLIMIT_FSIZE);
    if (limit.rlim_cur == RLIM_INFINITY)
        return write_whole(descriptor, parts, count, size);
    if (!lift_size_limit(limit, (rlim_t)system_call(SYS_lseek, descriptor, 0L, SEEK_END) + size))
        return false;
    bool written = write_whole(descriptor, parts, count, size);
    set_limit(RLIMIT_FSIZE, limit.rlim_cur, limit.rlim_max);
    return written;
}

bool system_resize(int descriptor, size_t size) {
    struct rlimit limit = get_limit(RLIMIT_FSIZE);
    if (!lift_size_limit(limit, size))
        return false;
    bool resized = system_call(SYS_ftruncate, descriptor, size) == 0;
    set_limit(RLIMIT_FSIZE, limit.rlim_cur, limit.rlim_max);
    return resized;
}

void system_close(int descriptor) {
    int saved = errno;
    system_call(SYS_close, descriptor);
    errno = saved;
}

bool system_exists(const char *path) {
    return system_call(SYS_faccessat, AT_FDCWD, path, F_OK) == 0;
}

bool system_touch(const char *path) {
    return system_call(SYS_mknodat, AT_FDCWD, path, S_IFREG | ANYONE, 0) == 0;
}

bool system_stat(const char *path, struct statx *status) {
    return system_call(SYS_statx, AT_FDCWD, path, 0, STATX_BASIC_STATS | STATX_BTIME, status) == 0;
}

pid_t system_pid(void) {
    return sealed ? sealed_pid : (pid_t)system_call(SYS_getpid);
}

/* libc's fork has had the kernel store the child's id, and a thread's clock is named after it. */
void system_after_fork(void) {
    clockid_t clock;
    if (sealed && pthread_getcpuclockid(pthread_self(), &clock) == 0)
        sealed_pid = ~(clock >> CLOCK_TYPE_BITS);
}

bool system_folder(char path[PATH_MAX]) {
    if (!sealed)
        return system_call(SYS_getcwd, path, (size_t)PATH_MAX) > 0;
    memmove(path, sealed_folder, PATH_MAX);
    return *path;
}

bool system_read_link(const char *link, char path[PATH_MAX]) {
    long length = system_call(SYS_readlinkat, AT_FDCWD, link, path, PATH_MAX - 1);
    if (length > 0)
        path[length] = '\0';
    return length > 0;
}

bool system_path_of(int descriptor, char path[PATH_MAX]) {
    Path link;
    link.length = 0;
    path_add(&link, "/proc/self/fd/");
    path_add_number(&link, (uint64_t)descriptor, 10);
    return descriptor >= 0 && system_read_link(link.text, path);
}

void system_nap(void) {
    system_call(SYS_nanosleep, &(struct timespec){.tv_nsec = 1000000}, NULL);
}

uint64_t system_unique(void) {
    static _Atomic uint64_t calls;
    struct timespec now = {0};
    system_call(SYS_clock_gettime, CLOCK_MONOTONIC, &now);
    uint64_t facts[] = {(uint64_t)now.tv_sec, (uint64_t)now.tv_nsec, (uint64_t)system_pid(),
                        (uintptr_t)&calls, calls++};
    return XXH64(facts, sizeof facts, 0);
}

uint64_t system_block_signals(void) {
    uint64_t before = 0;
    system_call(SYS_rt_sigprocmask, SIG_BLOCK, &(uint64_t){UINT64_MAX}, &before, sizeof before);
    return before;
}

void system_restore_signals(uint64_t mask) {
    system_call(SYS_rt_sigprocmask, SIG_SETMASK, &mask, NULL, sizeof mask);
}

const char *environment_value(char *const *environment, const char *name) {
    for (; environment && *environment; environment++) {
        size_t same = 0;
        while (name[same] && name[same] == (*environment)[same])
            same++;
        if (!name[same] && (*environment)[same] == '=')
            return *environment + same + 1;
    }
    return NULL;
}
