#include "worker/capture/preload/signals.h"

#include "worker/capture/preload/rescue.h"
#include "worker/capture/preload/system.h"

#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

DECLARE_NEXT(sigaction)
DECLARE_NEXT(sigaltstack)
DECLARE_NEXT(signal)
DECLARE_NEXT(__sysv_signal)

static const int fatal_signals[] = {
    SIGHUP,  SIGINT,  SIGQUIT, SIGILL,  SIGTRAP, SIGABRT, SIGBUS,  SIGFPE,    SIGUSR1, SIGSEGV,
    SIGUSR2, SIGPIPE, SIGALRM, SIGTERM, SIGXCPU, SIGXFSZ, SIGPROF, SIGVTALRM, SIGSYS,
};

static bool armed[NSIG];
static bool ever_armed;

/* The main thread takes signals here, so that its stack may overflow. */
static char signal_stack[64 * 1024];

static void on_fatal_signal(int number) {
    rescue(ENDING_UNKNOWN, false);

    /* It is delivered when the handler returns, so a core dump shows the place of the fault. */
    NEXT(sigaction)(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    system_call(SYS_tgkill, system_pid(), system_call(SYS_gettid), number);
}

static int stand_in(int number, struct sigaction *old) {
    struct sigaction action = {.sa_handler = on_fatal_signal, .sa_flags = SA_ONSTACK | SA_RESTART};
    sigfillset(&action.sa_mask);
    return NEXT(sigaction)(number, &action, old);
}

static void stand_in_if_default(int number) {
    struct sigaction current;
    if (NEXT(sigaction)(number, NULL, &current) == 0 && current.sa_handler == SIG_DFL)
        stand_in(number, NULL);
}

static bool is_armed(int number) {
    return number > 0 && number < NSIG && armed[number];
}

void signals_arm(void) {
    ever_armed = true;
    stack_t stack;
    if (NEXT(sigaltstack)(NULL, &stack) == 0 && stack.ss_flags & SS_DISABLE)
        NEXT(sigaltstack)(&(stack_t){.ss_sp = signal_stack, .ss_size = sizeof signal_stack}, NULL);
    for (size_t i = 0; i < sizeof fatal_signals / sizeof *fatal_signals; i++) {
        armed[fatal_signals[i]] = true;
        stand_in_if_default(fatal_signals[i]);
    }
}

/* ---- The program's own handlers ----
 *
 * Two kinds leave the real SIG_DFL behind without a call that we see: the kernel resets one with
 * SA_RESETHAND, and abort resets one for SIGABRT that returns, as LLVM's does. */

typedef void Handler(int, siginfo_t *, void *);
static Handler *own_handlers[NSIG];

__attribute__((noinline)) static void prepare_for_own_handler(int number) {
    if (number == SIGABRT)
        rescue(ENDING_UNKNOWN, false);
    stand_in_if_default(number);
}

/* It ends in a jump, so a stack trace does not show it. */
static void on_handled_signal(int number, siginfo_t *details, void *context) {
    Handler *own = own_handlers[number];
    prepare_for_own_handler(number);
    own(number, details, context);
}

static void watch_own_handler(int number) {
    struct sigaction action;
    if (NEXT(sigaction)(number, NULL, &action) != 0 || action.sa_handler == SIG_DFL ||
        action.sa_handler == SIG_IGN || action.sa_handler == on_fatal_signal ||
        action.sa_sigaction == on_handled_signal ||
        (number != SIGABRT && !(action.sa_flags & SA_RESETHAND)))
        return;
    own_handlers[number] = action.sa_sigaction;
    action.sa_sigaction = on_handled_signal;
    NEXT(sigaction)(number, &action, NULL);
}

/* ---- What the program sees ---- */

static void hide_our_handler(int number, struct sigaction *action) {
    if (action->sa_handler == on_fatal_signal)
        *action = (struct sigaction){.sa_handler = SIG_DFL};
    else if (action->sa_sigaction == on_handled_signal)
        action->sa_sigaction = own_handlers[number];
}

void signals_disarm(void) {
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action;
        if (!armed[number] || NEXT(sigaction)(number, NULL, &action) != 0)
            continue;
        armed[number] = false;
        hide_our_handler(number, &action);
        NEXT(sigaction)(number, &action, NULL);
    }
}

void signals_rearm(void) {
    if (ever_armed)
        signals_arm();
    for (int number = 1; number < NSIG; number++)
        if (armed[number])
            watch_own_handler(number);
}

EXPORT int sigaction(int number, const struct sigaction *action, struct sigaction *old) {
    if (!is_armed(number))
        return NEXT(sigaction)(number, action, old);
    int result = action && action->sa_handler == SIG_DFL ? stand_in(number, old)
                                                         : NEXT(sigaction)(number, action, old);
    if (result == 0 && old)
        hide_our_handler(number, old);
    if (result == 0 && action)
        watch_own_handler(number);
    return result;
}

static sighandler_t signal_with(typeof(&signal) next, int number, sighandler_t handler) {
    if (!is_armed(number))
        return next(number, handler);
    struct sigaction old;
    if (handler != SIG_DFL)
        old.sa_handler = next(number, handler);
    else if (stand_in(number, &old) != 0)
        return SIG_ERR;
    hide_our_handler(number, &old);
    watch_own_handler(number);
    return old.sa_handler;
}

EXPORT sighandler_t signal(int number, sighandler_t handler) {
    return signal_with(NEXT(signal), number, handler);
}

/* What `signal` means to a program compiled as strict ISO C. */
EXPORT sighandler_t __sysv_signal(int number, sighandler_t handler) {
    return signal_with(NEXT(__sysv_signal), number, handler);
}

EXPORT int sigaltstack(const stack_t *stack, stack_t *old) {
    int result = NEXT(sigaltstack)(stack, old);
    if (result == 0 && old && old->ss_sp == signal_stack)
        *old = (stack_t){.ss_flags = SS_DISABLE};
    return result;
}
