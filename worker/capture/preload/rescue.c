/* A rescue calls the runtime's exit handler early, when a process ends in _exit, exec or a signal.
 *
 * - Nothing that is rescued may count twice. A forked child starts with a copy of its parent's
 *   counts, so the child remembers that copy. If the child is rescued, the copy is subtracted from
 *   the child's counts. If the child exits normally, the runtime writes everything, so the copy is
 *   subtracted from a rescue of the parent. When both exit normally, both count the copy, as they
 *   do without covfarm.
 * - What the program has had the runtime write is subtracted from a later rescue in the same way.
 * - This file only says what is shared. The collector subtracts (module_loads.c), because only it
 *   knows how each relative ended.
 * - Only the process that the images describe may rescue them. A child of vfork shares its parent's
 *   counters, and must leave them alone.
 * - A rescue may run in a signal handler, with a broken heap or no stack left. So it blocks
 *   signals, uses a stack of its own, and keeps errno. */
#include "worker/capture/preload/rescue.h"

#include "worker/capture/preload/signals.h"
#include "worker/capture/preload/stack.h"
#include "worker/capture/preload/stream.h"

#include <errno.h>
#include <linux/kcmp.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

DECLARE_NEXT(_exit)
DECLARE_NEXT(daemon)

// NOLINTNEXTLINE(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp)
extern void __sanitizer_set_death_callback(void (*callback)(void)) __attribute__((weak));

/* The process that the images describe. A child of vfork is another. */
static _Atomic pid_t owner;
static __thread uint64_t fork_moment;
static bool is_forked_child;

static void announce(const Image *image, uint64_t parent) {
    Obstacle obstacle = system_is_sealed() ? OBSTACLE_SECCOMP : OBSTACLE_NONE;
    if (!handlers_are_plain())
        obstacle = OBSTACLE_SANITIZER;
    EntryHeader started = {
        .kind = ENTRY_STARTED, .detail = obstacle, .load = image->load, .key = parent};
    spool_append(started, image->path);
}

void rescue_announce(const Image *image) {
    announce(image, 0);
}

static bool can_rescue(const Image *image) {
    return spool_settings()->rescue_exits && stream_can_run_early(image) &&
           !image->inherited.failed;
}

static void report_ending(const Image *image, Ending ending) {
    /* Fork and then exec is just the way to start a program. */
    Ending told = ending == ENDING_EXEC && is_forked_child ? ENDING_HARMLESS : ending;
    spool_append((EntryHeader){.kind = ENTRY_ENDED, .detail = told, .load = image->load},
                 image->path);
}

static void rescue_image(Image *image, Ending ending, bool certain) {
    if (can_rescue(image) &&
        (ending != ENDING_SANITIZER_REPORT || spool_settings()->rescue_signals))
        stream_deliver(image,
                       certain && moment_now() == 0 ? PURPOSE_RESCUE : PURPOSE_PROVISIONAL_RESCUE);
    else
        report_ending(image, ending);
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

/* A program can fork with a machine instruction. Unlike a child of vfork, that child has memory of
 * its own, and may outlive its parent. */
static void report_if_unseen_fork(Ending ending) {
    if (ending == ENDING_EXEC)
        return;
    long other_memory = system_call(SYS_kcmp, system_pid(), owner, KCMP_VM, 0L, 0L);
    if (other_memory > 0 || (other_memory < 0 && errno == ESRCH))
        for (Image *image = image_first(); image; image = image->next)
            if (image->state == IMAGE_LIVE)
                report_ending(image, ENDING_UNSEEN_FORK);
}

void rescue(Ending ending, bool certain) {
    if (!owner)
        return;
    int saved = errno;
    if (owner == system_pid()) {
        uint64_t mask = system_block_signals();
        /* A sealed library cannot tell a child of vfork from its parent, which goes on. */
        call_on_spare_stack(rescue_images, &(Departure){ending, certain && !system_is_sealed()});
        system_restore_signals(mask);
    } else {
        report_if_unseen_fork(ending);
    }
    errno = saved;
}

void rescue_visit_images(void (*visit)(Image *)) {
    if (!owner || owner != system_pid())
        return;
    for (Image *image = image_first(); image; image = image->next)
        if (image_take(image)) {
            visit(image);
            image->state = IMAGE_LIVE;
        }
}

static void report_going_on(Image *image) {
    report_ending(image, ENDING_UNKNOWN);
}

void rescue_was_premature(void) {
    int saved = errno;
    rescue_visit_images(report_going_on);
    errno = saved;
}

void rescue_before_fork(void) {
    fork_moment = moment_next();
}

static void inherit(Image *image) {
    buffer_release(&image->inherited);
    if (!can_rescue(image)) {
        image->inherited.failed = true;
    } else if (stream_run_handler(image, PURPOSE_REMEMBER) == WENT_TO_SPOOL) {
        EntryHeader shared = {
            .kind = ENTRY_SHARED_COUNTS, .load = image->load, .moment = fork_moment};
        image->inherited.failed |= image->inherited.size == 0;
        if (!image->inherited.failed)
            entry_encode(&image->ancestry, shared, "", buffer_span(&image->inherited));
    }
    const uint64_t origin[] = {image->load, fork_moment, (uint64_t)owner};
    image->load = XXH64(origin, sizeof origin, 0);
    entries_set_key(&image->ancestry, image->load);
    announce(image, origin[0]);
}

void rescue_after_fork_in_child(void) {
    if (!owner)
        return;
    int saved = errno;
    uint64_t mask = system_block_signals();
    system_after_fork();
    owner = system_pid();
    is_forked_child = true;
    for (Image *image = image_first(); image; image = image->next) {
        if (image->state == IMAGE_BUSY) /* with a thread that the child does not have */
            image->state = image->handler ? IMAGE_LIVE : IMAGE_VACANT;
        if (image->state == IMAGE_LIVE)
            inherit(image);
    }
    system_restore_signals(mask);
    errno = saved;
}

static void after_sanitizer_report(void) {
    rescue(ENDING_SANITIZER_REPORT, false);
}

/* Before the program's own constructors, so that a callback of the program's replaces this one. */
__attribute__((constructor)) static void watch_sanitizers(void) {
    if (__sanitizer_set_death_callback)
        __sanitizer_set_death_callback(after_sanitizer_report);
}

static void at_quick_exit_last(void) {
    rescue(ENDING_EXIT, true);
}

void rescue_arm(const Settings *settings) {
    pid_t nobody = 0;
    if (!atomic_compare_exchange_strong(&owner, &nobody, system_pid()))
        return;
    pthread_atfork(rescue_before_fork, NULL, rescue_after_fork_in_child);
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
