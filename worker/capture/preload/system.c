#include "worker/capture/preload/system.h"

#include "worker/capture/preload/protocol.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum {
    BUFFER_FIRST_CAPACITY = 256 * 1024, /* only the pages that are used cost anything */
    ANYONE = 0666,
};

void *find_next(void **slot, const char *name) {
    if (!*slot)
        *slot = dlsym(RTLD_NEXT, name);
    return *slot;
}

uint8_t *buffer_room(Buffer *buffer, size_t size) {
    if (buffer->failed)
        return NULL;
    if (buffer->data && size <= buffer->capacity - buffer->size)
        return buffer->data + buffer->size;
    size_t capacity = buffer->data ? buffer->capacity : BUFFER_FIRST_CAPACITY;
    while (capacity - buffer->size < size)
        capacity *= 2;
    long address =
        buffer->data ? syscall(SYS_mremap, buffer->data, buffer->capacity, capacity, MREMAP_MAYMOVE)
                     : syscall(SYS_mmap, NULL, capacity, PROT_READ | PROT_WRITE,
                               MAP_PRIVATE | MAP_ANONYMOUS, -1L, 0L);
    buffer->failed = address == -1;
    if (buffer->failed)
        return NULL;
    buffer->data = (uint8_t *)address; // NOLINT(performance-no-int-to-ptr)
    buffer->capacity = capacity;
    return buffer->data + buffer->size;
}

void buffer_append(Buffer *buffer, const void *data, size_t size) {
    uint8_t *room = size ? buffer_room(buffer, size) : NULL;
    if (!room)
        return;
    memcpy(room, data, size);
    buffer->size += size;
}

void buffer_append_uleb(Buffer *buffer, uint64_t number) {
    uint8_t *room = buffer_room(buffer, ULEB_LIMIT);
    if (room)
        buffer->size = (size_t)(put_uleb(room, number) - buffer->data);
}

void buffer_release(Buffer *buffer) {
    if (buffer->data)
        syscall(SYS_munmap, buffer->data, buffer->capacity);
    *buffer = (Buffer){0};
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
    syscall(SYS_prlimit64, 0, resource, NULL, &limit);
    return limit;
}

static void set_limit(int resource, rlim_t soft, rlim_t hard) {
    int saved = errno;
    syscall(SYS_prlimit64, 0, resource, &(struct rlimit){soft, hard}, NULL);
    errno = saved;
}

static int open_once(const char *path, int flags) {
    return (int)(path ? syscall(SYS_openat, AT_FDCWD, path, flags | O_CLOEXEC, ANYONE)
                      : syscall(SYS_memfd_create, "profile", MFD_CLOEXEC));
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
        syscall(SYS_fchmod, descriptor, ANYONE); /* whatever the test's umask */
    return descriptor;
}

int system_scratch_file(void) {
    return system_open(NULL, 0);
}

static bool write_whole(int descriptor, const struct iovec *parts, int count, size_t size) {
    long written = syscall(SYS_writev, descriptor, parts, count);
    if (written >= 0 && (size_t)written < size)
        errno = ENOSPC;
    return (size_t)written == size;
}

bool system_write(int descriptor, const struct iovec *parts, int count) {
    size_t size = 0;
    for (int i = 0; i < count; i++)
        size += parts[i].iov_len;
    struct rlimit limit = get_limit(RLIMIT_FSIZE);
    if (limit.rlim_cur == RLIM_INFINITY)
        return write_whole(descriptor, parts, count, size);
    if ((rlim_t)syscall(SYS_lseek, descriptor, 0L, SEEK_END) + size > limit.rlim_max) {
        errno = EFBIG;
        return false;
    }
    set_limit(RLIMIT_FSIZE, limit.rlim_max, limit.rlim_max);
    bool written = write_whole(descriptor, parts, count, size);
    set_limit(RLIMIT_FSIZE, limit.rlim_cur, limit.rlim_max);
    return written;
}

void system_close(int descriptor) {
    int saved = errno;
    syscall(SYS_close, descriptor);
    errno = saved;
}

bool system_exists(const char *path) {
    return syscall(SYS_faccessat, AT_FDCWD, path, F_OK) == 0;
}

bool system_touch(const char *path) {
    return syscall(SYS_mknodat, AT_FDCWD, path, S_IFREG | ANYONE, 0) == 0;
}

bool system_stat(const char *path, struct statx *status) {
    return syscall(SYS_statx, AT_FDCWD, path, 0, STATX_BASIC_STATS | STATX_BTIME, status) == 0;
}

pid_t system_pid(void) {
    return (pid_t)syscall(SYS_getpid);
}

void system_nap(void) {
    syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = 1000000}, NULL);
}

uint64_t system_unique(void) {
    static _Atomic uint64_t calls;
    struct timespec now = {0};
    syscall(SYS_clock_gettime, CLOCK_MONOTONIC, &now);
    uint64_t facts[] = {(uint64_t)now.tv_sec, (uint64_t)now.tv_nsec, (uint64_t)system_pid(),
                        (uintptr_t)&calls, calls++};
    return XXH64(facts, sizeof facts, 0);
}

uint64_t system_block_signals(void) {
    uint64_t before = 0;
    syscall(SYS_rt_sigprocmask, SIG_BLOCK, &(uint64_t){UINT64_MAX}, &before, sizeof before);
    return before;
}

void system_restore_signals(uint64_t mask) {
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &mask, NULL, sizeof mask);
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
