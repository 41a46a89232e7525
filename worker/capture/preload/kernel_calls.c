/* Watches for the system calls that copy, confine, replace or end a process, where the program
 * makes them through libc but not through fork, exec or _exit. */
#include "worker/capture/preload/confinement.h"
#include "worker/capture/preload/rescue.h"
#include "worker/capture/preload/stack.h"

#include <linux/sched.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <stdarg.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

DECLARE_NEXT(syscall)
DECLARE_NEXT(prctl)

/* These are rare, and are looked up at their first call. */
static void *next_chroot;
static void *next_unshare;
static void *next_clone;
static void *next__Fork;

/* Declared by libc only since 2.34. */
// NOLINTBEGIN(readability-redundant-declaration, bugprone-reserved-identifier)
pid_t _Fork(void);
int execveat(int folder, const char *path, char *const arguments[], char *const environment[],
             int flags);
// NOLINTEND(readability-redundant-declaration, bugprone-reserved-identifier)

typedef union {
    long number;
    void *pointer;
} Argument;

#define TAKE_ARGUMENTS(arguments, last)                                                            \
    do {                                                                                           \
        va_list rest;                                                                              \
        va_start(rest, last);                                                                      \
        for (size_t i = 0; i < sizeof(arguments) / sizeof *(arguments); i++)                       \
            (arguments)[i].number = va_arg(rest, long);                                            \
        va_end(rest);                                                                              \
    } while (0)

/* ---- Copying ---- */

/* A child that shares memory shares the counters. One with its own thread pointer cannot run the
 * library. */
static bool copies_counters(uint64_t flags) {
    return !(flags & (CLONE_VM | CLONE_SETTLS));
}

static bool is_fork(long number, const Argument *arguments) {
#ifdef SYS_fork
    if (number == SYS_fork)
        return true;
#endif
    if (number == SYS_clone)
        return copies_counters((uint64_t)arguments[0].number) && !arguments[1].pointer;
    const struct clone_args *details = arguments[0].pointer;
    return number == SYS_clone3 && details && arguments[1].number >= CLONE_ARGS_SIZE_VER0 &&
           copies_counters(details->flags) && !details->stack;
}

EXPORT pid_t _Fork(void) {
    rescue_before_fork();
    pid_t child = NEXT(_Fork)();
    if (child == 0)
        rescue_after_fork_in_child();
    return child;
}

typedef struct {
    int (*function)(void *);
    void *argument;
} CloneStart;

static void adopt_clone(void *unused) {
    (void)unused;
    rescue_after_fork_in_child();
}

/* The child's stack may be small. When its function returns, it ends without an exit handler. */
static int run_clone(void *context) {
    const CloneStart *start = context;
    uint64_t mask = system_block_signals();
    call_on_spare_stack(adopt_clone, NULL);
    system_restore_signals(mask);
    int status = start->function(start->argument);
    rescue(ENDING_EXIT, true);
    return status;
}

EXPORT int clone(int (*function)(void *), void *stack, int flags, void *argument, ...) {
    Argument more[3];
    TAKE_ARGUMENTS(more, argument);
    if (flags & CLONE_NEWNS)
        confinement_prepare();
    CloneStart start = {function, argument};
    if (function && copies_counters((unsigned)flags)) {
        rescue_before_fork();
        function = run_clone;
        argument = &start;
    }
    return NEXT(clone)(function, stack, flags, argument, more[0].pointer, more[1].pointer,
                       more[2].pointer);
}

/* ---- Confining ---- */

EXPORT int chroot(const char *path) {
    confinement_prepare();
    return NEXT(chroot)(path);
}

EXPORT int unshare(int flags) {
    if (flags & CLONE_NEWNS)
        confinement_prepare();
    return NEXT(unshare)(flags);
}

/* libseccomp finds out what the kernel can do by making calls that must fail. */
static bool installs_seccomp(const Argument *arguments) {
    unsigned operation = (unsigned)arguments[0].number;
    return operation == SECCOMP_SET_MODE_STRICT
               ? (unsigned)arguments[1].number == 0
               : operation == SECCOMP_SET_MODE_FILTER && arguments[2].pointer;
}

EXPORT int prctl(int option, ...) {
    Argument more[4];
    TAKE_ARGUMENTS(more, option);
    bool is_first = option == PR_SET_SECCOMP && confinement_before_seccomp();
    int result =
        NEXT(prctl)(option, more[0].number, more[1].number, more[2].number, more[3].number);
    confinement_after_seccomp(is_first, result == 0);
    return result;
}

/* ---- Any of them, by number ---- */

static inline long pass_on(long number, const Argument *arguments) {
    return NEXT(syscall)(number, arguments[0].number, arguments[1].number, arguments[2].number,
                         arguments[3].number, arguments[4].number, arguments[5].number);
}

static long pass_on_seccomp(long number, const Argument *arguments) {
    bool is_first = confinement_before_seccomp();
    long result = pass_on(number, arguments);
    confinement_after_seccomp(is_first, result >= 0);
    return result;
}

static long pass_on_fork(long number, const Argument *arguments) {
    if (number == SYS_clone && arguments[0].number & CLONE_NEWNS)
        confinement_prepare();
    rescue_before_fork();
    long child = pass_on(number, arguments);
    if (child == 0)
        rescue_after_fork_in_child();
    return child;
}

EXPORT long syscall(long number, ...) {
    Argument arguments[6];
    TAKE_ARGUMENTS(arguments, number);
    if (is_fork(number, arguments))
        return pass_on_fork(number, arguments);
    if ((number == SYS_seccomp && installs_seccomp(arguments)) ||
        (number == SYS_prctl && (int)arguments[0].number == PR_SET_SECCOMP))
        return pass_on_seccomp(number, arguments);
    if (number == SYS_execve && arguments[0].pointer)
        return execve(arguments[0].pointer, arguments[1].pointer, arguments[2].pointer);
    if (number == SYS_execveat && arguments[1].pointer)
        return execveat((int)arguments[0].number, arguments[1].pointer, arguments[2].pointer,
                        arguments[3].pointer, (int)arguments[4].number);
    if (number == SYS_landlock_restrict_self || number == SYS_chroot || number == SYS_pivot_root ||
        (number == SYS_unshare && arguments[0].number & CLONE_NEWNS))
        confinement_prepare();
    else if (number == SYS_exit_group)
        rescue(ENDING_EXIT, true);
    else if (number == SYS_exit && system_is_sealed()) /* the only way out of strict seccomp */
        rescue(ENDING_EXIT, false);
    return pass_on(number, arguments);
}
