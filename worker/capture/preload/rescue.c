/* A rescue calls the runtime's exit handler early, when a process ends in _exit, exec or a signal.
 *
 * - Nothing that is rescued may count twice. A forked child starts with a copy of its parent's
 *   counts, so the child remembers that copy. If the child is rescued, the copy is subtracted from
 *   the child's counts. If the child exits normally, the runtime writes everything, so the copy is
 *   subtracted from a rescue of the parent. When both exit normally, both count the copy, as they
 * do without covfarm.
 * - This file only says what is shared. The collector subtracts (module_loads.c), because only it
 *   knows how each relative ended.
 * - Only the process that the images describe may rescue them. A child of vfork shares its parent's
 *   counters, and must leave them alone.
 * - A rescue may run in a signal handler, with a broken heap or no stack left. So it blocks
 * signals, uses a stack of its own, and keeps errno. */
#include "worker/capture/preload/rescue.h"

#include "worker/capture/preload/signals.h"
#include "worker/capture/preload/stack.h"
#include "worker/capture/preload/stream.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

DECLARE_NEXT(_exit)
DECLARE_NEXT(daemon)

/* The process that the images describe. A child of vfork, or of a bare clone, is another. */
static _Atomic pid_t owner;
static _Atomic uint64_t forks;
static bool is_forked_child;

static bool can_rescue(const Image *image) {
    return spool_settings()->rescue_exits && handlers_are_plain() && !image->written &&
           !image->inherited.failed;
}

static void rescue_image(Image *image, Ending ending, bool certain) {
    if (can_rescue(image)) {
        stream_deliver(image, certain && forks == 0 ? PURPOSE_RESCUE : PURPOSE_PROVISIONAL_RESCUE);
    } else if (!image->written) {
        /* Fork and then exec is just the way to start a program. */
        Ending told = ending == ENDING_EXEC && is_forked_child ? ENDING_HARMLESS : ending;
        spool_append((EntryHeader){.kind = ENTRY_ENDED, .detail = told, .load = image->load},
                     image->path);
    }
}

typedef struct {
    Ending ending;
    bool certain;
} Departure;

static void rescue_images(void *context) {
    const Departure *departure = context;
    for (Image *image = image_first(); image; image = image->next)
        if (image_take(image)) {
            rescue_image(image, departure->ending, departure->certain);
            image->state = departure->certain ? IMAGE_RESCUED : IMAGE_LIVE;
        }
}

void rescue(Ending ending, bool certain) {
    if (!owner || owner != system_pid())
        return;
    int saved = errno;
    uint64_t mask = system_block_signals();
    call_on_spare_stack(rescue_images, &(Departure){ending, certain});
    system_restore_signals(mask);
    errno = saved;
}

static void before_fork(void) {
    forks++;
}

static void inherit(Image *image) {
    buffer_release(&image->inherited);
    if (can_rescue(image) && stream_run_handler(image, PURPOSE_REMEMBER) == WENT_TO_SPOOL) {
        EntryHeader shared = {.kind = ENTRY_SHARED_COUNTS, .load = image->load, .number = forks};
        image->inherited.failed |= image->inherited.size == 0;
        if (!image->inherited.failed)
            entry_encode(&image->ancestry, shared, "", buffer_span(&image->inherited));
    }
    /* After the program's own write, a call of the handler could print a note. */
    image->inherited.failed |= image->written;
    image->written = false;
    image->load = system_unique();
    spool_append((EntryHeader){.kind = ENTRY_STARTED, .load = image->load}, image->path);
}

static void after_fork_in_child(void) {
    int saved = errno;
    uint64_t mask = system_block_signals();
    owner = system_pid();
    is_forked_child = true;
    for (Image *image = image_first(); image; image = image->next) {
        if (image->state == IMAGE_BUSY) /* with a thread that the child does not have */
            image->state = image->handler ? IMAGE_LIVE : IMAGE_VACANT;
        if (image->state != IMAGE_LIVE)
            continue;
        image->written |= image->inherited.failed;
        inherit(image);
    }
    system_restore_signals(mask);
    errno = saved;
}

static void at_quick_exit_last(void) {
    rescue(ENDING_EXIT, true);
}

void rescue_arm(const Settings *settings) {
    pid_t nobody = 0;
    if (!atomic_compare_exchange_strong(&owner, &nobody, system_pid()))
        return;
    pthread_atfork(before_fork, NULL, after_fork_in_child);
    at_quick_exit(at_quick_exit_last);
    if (settings->rescue_signals && handlers_are_plain())
        signals_arm();
}

EXPORT void _exit(int status) {
    rescue(ENDING_EXIT, true);
    NEXT(_exit)(status);
    __builtin_unreachable();
}

EXPORT void _Exit(int status) {
    rescue(ENDING_EXIT, true);
    NEXT(_exit)(status);
    __builtin_unreachable();
}

/* Its parent ends inside libc, out of our sight. */
EXPORT int daemon(int keep_folder, int keep_descriptors) {
    rescue(ENDING_EXIT, false);
    return NEXT(daemon)(keep_folder, keep_descriptors);
}
