#include "worker/capture/preload/stack.h"

#include "worker/capture/preload/system.h"

#include <stdatomic.h>
#include <ucontext.h>

/* Not the sanitizers' replacements, which print warnings. */
DECLARE_NEXT(makecontext)
DECLARE_NEXT(swapcontext)

/* The runtime takes a byte of stack for each value site of a function. */
static char spare_stack[512 * 1024];

static _Atomic pid_t user; /* a forked child may find its parent here, which does not count */
static void (*called)(void *);
static void *called_with;

static void enter(void) {
    called(called_with);
}

void call_on_spare_stack(void (*function)(void *), void *argument) {
    static ucontext_t there;
    static ucontext_t here;
    static __thread bool inside;
    if (inside) /* the function has called abort */
        return;
    if (system_is_sealed()) { /* swapcontext makes a system call */
        function(argument);
        return;
    }
    for (pid_t self = system_pid(); atomic_exchange(&user, self) == self;)
        system_nap();
    inside = true;
    called = function;
    called_with = argument;
    getcontext(&there);
    there.uc_stack = (stack_t){.ss_sp = spare_stack, .ss_size = sizeof spare_stack};
    there.uc_link = &here;
    NEXT(makecontext)(&there, enter, 0);
    NEXT(swapcontext)(&here, &there);
    called_with = NULL;
    inside = false;
    user = 0;
}
