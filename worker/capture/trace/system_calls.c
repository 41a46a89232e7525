/* System calls that are made by number, and those after which a path may no longer mean what it
 * means to the executor. */
#include "worker/capture/trace/libraries.h"
#include "worker/capture/trace/wrap.h"
#include "worker/capture/trace/writing.h"

#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

/* These numbers are the same on every processor, and older headers lack them. */
enum {
    CALL_IO_URING_SETUP = 425,
    CALL_MOVE_MOUNT = 429,
    CALL_CLONE3 = 435,
    CALL_OPENAT2 = 437,
    CALL_FACCESSAT2 = 439,
    CALL_LANDLOCK_RESTRICT_SELF = 446,
};

static void note_confinement(bool confines) {
    if (confines)
        log_give_up("a process confined itself, which ended the tracing");
}

static void note_before_call(long number, long first) {
    switch (number) {
    case SYS_prctl:
        note_confinement((int)first == PR_SET_SECCOMP);
        break;
    case SYS_clone:
    case SYS_unshare:
        note_confinement(first & CLONE_NEWNS);
        break;
    case CALL_CLONE3:
        note_confinement(first && *(const uint64_t *)first & CLONE_NEWNS);
        break;
    case SYS_seccomp:
    case SYS_chroot:
    case SYS_pivot_root:
    case SYS_setns:
    case SYS_mount:
    case CALL_MOVE_MOUNT:
    case CALL_LANDLOCK_RESTRICT_SELF:
        note_confinement(true);
        break;
    case CALL_IO_URING_SETUP:
        log_obstacle("a process used io_uring, which cannot be traced");
        break;
    case SYS_exit_group:
        libraries_settle();
        break;
#ifdef __x86_64__
    case SYS_creat:
    case SYS_link:
    case SYS_mkdir:
    case SYS_rename:
    case SYS_rmdir:
    case SYS_symlink:
    case SYS_unlink:
#endif
    case SYS_chdir:
    case SYS_execve:
    case SYS_execveat:
    case SYS_linkat:
    case SYS_mkdirat:
    case SYS_renameat:
    case SYS_symlinkat:
    case SYS_truncate:
    case SYS_unlinkat:
    case CALL_OPENAT2:
        log_obstacle("a process made system calls by number, which are not all traced");
        break;
    default:
        break;
    }
}

static void note_after_call(long number, const long *argument, long result) {
    int folder = (int)argument[0];
    const char *second = (const char *)argument[1];
    switch (number) {
#ifdef __x86_64__
    case SYS_open:
        note_open(AT_FDCWD, (const char *)argument[0], (int)argument[1], (int)result);
        break;
    case SYS_stat:
    case SYS_access:
        note_statx(AT_FDCWD, (const char *)argument[0], 0, result == 0);
        break;
    case SYS_lstat:
    case SYS_readlink:
        note_statx(AT_FDCWD, (const char *)argument[0], AT_SYMLINK_NOFOLLOW, result >= 0);
        break;
    case SYS_getdents:
#endif
    case SYS_getdents64:
        note_listing(folder, result > 0);
        break;
    case SYS_openat:
        note_open(folder, second, (int)argument[2], (int)result);
        break;
    case SYS_statx:
        note_statx(folder, second, (int)argument[2], result == 0);
        break;
    case SYS_newfstatat:
    case CALL_FACCESSAT2:
        note_statx(folder, second, (int)argument[3], result == 0);
        break;
    case SYS_faccessat:
        note_look(TRACE_ACCESS, folder, second, result == 0);
        break;
    case SYS_readlinkat:
        note_look(TRACE_READ_LINK, folder, second, result >= 0);
        break;
    case SYS_renameat2:
        note_rename(folder, second, (int)argument[2], (const char *)argument[3],
                    (unsigned)argument[4], result == 0);
        break;
    default:
        break;
    }
}

typedef long SystemCall(long number, long a, long b, long c, long d, long e, long f);

__attribute__((noinline)) static long call_and_note(SystemCall *call, long number, long a, long b,
                                                    long c, long d, long e, long f) {
    long meant[] = {a, b, c, d, e};
    if (number == SYS_openat)
        meant[2] = note_before_open((int)a, (const char *)b, (int)c);
#ifdef __x86_64__
    if (number == SYS_open)
        meant[1] = note_before_open(AT_FDCWD, (const char *)a, (int)b);
#endif
    long result = call(number, a, b, c, d, e, f);
    note_after_call(number, meant, result);
    return result;
}

/* A child that shares the stack, or has a new one, could not return through a frame of ours. */
static bool may_change_stack(long number) {
#ifdef __x86_64__
    if (number == SYS_vfork)
        return true;
#endif
    return number == SYS_clone || number == CALL_CLONE3;
}

STAND_IN(long, syscall, (long number, long a, long b, long c, long d, long e, long f)) {
    note_before_call(number, a);
    if (may_change_stack(number))
        return REAL(syscall)(number, a, b, c, d, e, f);
    return call_and_note(REAL(syscall), number, a, b, c, d, e, f);
}

// clang-format off
STAND_IN(int, prctl, (int option, long a, long b, long c, long d))
    NOTE_THEN(prctl, (option, a, b, c, d), note_confinement(option == PR_SET_SECCOMP))
STAND_IN(int, chroot, (const char *path))
    NOTE_THEN(chroot, (path), note_confinement(true))
STAND_IN(int, unshare, (int flags))
    NOTE_THEN(unshare, (flags), note_confinement(flags & CLONE_NEWNS))
STAND_IN(int, setns, (int space, int kind))
    NOTE_THEN(setns, (space, kind), note_confinement(true))
STAND_IN(int, mount, (const char *source, const char *path, const char *type,
                      unsigned long flags, const void *options))
    NOTE_THEN(mount, (source, path, type, flags, options), note_confinement(true))
STAND_IN(int, clone, (void *function, void *stack, int flags, void *argument, void *parent,
                      void *thread, void *child))
    NOTE_THEN(clone, (function, stack, flags, argument, parent, thread, child),
              note_confinement(flags & CLONE_NEWNS))
// clang-format on
