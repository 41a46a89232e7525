#include "worker/executor/watch.h"

#include "shared/base/clock.h"
#include "shared/os/process_tree.h"
#include "worker/executor/channel.h"

#include <poll.h>
#include <signal.h>
#include <unistd.h>

enum {
    LAST_WORDS_MS = 1000, /* for the runner to answer once its test is killed */
    PIPE_READS = 16,      /* enough to empty a pipe of the greatest size */
};

typedef enum {
    RUNNING,
    LINGERING, /* the test has ended, but not all its children */
    TERMINATING,
    KILLING,
    CLEAR, /* from here on, the request is over */
    KEEPING,
    LOST,
    CANCELLED,
} Phase;

typedef struct {
    const Runner *runner;
    const RunnerRequest *request;
    RunnerReply *reply;
    Phase phase;
    Millis phase_end;
} Watch;

static void enter(Watch *watch, Phase phase, Millis span) {
    watch->phase = phase;
    watch->phase_end = clock_now() + span;
}

static void escalate(Watch *watch) {
    pid_t runner = watch->runner->id;
    if (watch->phase == KILLING) {
        watch->phase = LOST;
    } else if (watch->phase == TERMINATING) {
        process_tree_kill(runner, 0);
        enter(watch, KILLING, LAST_WORDS_MS);
    } else {
        if (watch->phase == RUNNING)
            watch->reply->timed_out = true;
        else
            watch->reply->left_running = process_tree_names(runner, 0);
        kill(runner, SIGUSR1);
        process_tree_signal(runner, 0, SIGTERM);
        process_tree_signal(runner, 0, SIGCONT);
        enter(watch, TERMINATING, TERMINATE_MS);
    }
}

static void read_output(const Watch *watch) {
    char block[1 << 16];
    for (int i = 0; i < PIPE_READS; i++) {
        ssize_t size = read(watch->runner->output, block, sizeof block);
        if (size <= 0)
            return;
        output_append(watch->request->output, block, (size_t)size);
    }
}

static void heed_later_limit(Watch *watch) {
    const LaterLimit *later = &watch->request->later;
    if (!later->begins || watch->phase != RUNNING || watch->reply->later_limit_began ||
        !later->begins(watch->request->output, later->context))
        return;
    watch->reply->later_limit_began = true;
    enter(watch, RUNNING, (Millis)later->timeout_ms);
}

static void read_words(Watch *watch) {
    g_auto(GStrv) words = channel_receive_words(watch->runner->socket);
    if (!words) {
        watch->phase = LOST;
    } else if (!words[0]) {
        watch->phase = CLEAR;
    } else {
        watch->reply->answer = g_steal_pointer(&words);
        if (watch->phase == RUNNING)
            enter(watch, watch->request->keeps_children ? KEEPING : LINGERING, LINGER_MS);
    }
}

static Ending supervise(Watch *watch) {
    const RunnerRequest *request = watch->request;
    Millis next_fold = clock_now() + FOLD_MS;
    while (watch->phase < CLEAR) {
        struct pollfd events[] = {{request->cancel, POLLIN, 0},
                                  {watch->runner->socket, POLLIN, 0},
                                  {watch->runner->output, POLLIN, 0}};
        Millis wait = MIN(watch->phase_end, next_fold) - clock_now();
        poll(events, G_N_ELEMENTS(events), (int)MAX(wait, 0));
        if (events[2].revents) {
            read_output(watch);
            heed_later_limit(watch);
        }
        if (events[0].revents) {
            watch->phase = CANCELLED;
        } else if (events[1].revents) {
            read_words(watch);
        } else if (clock_now() >= watch->phase_end) {
            escalate(watch);
        } else if (clock_now() >= next_fold) {
            if (request->spool)
                spool_fold(request->spool);
            next_fold = clock_now() + FOLD_MS;
        }
    }
    read_output(watch);
    if (watch->phase == CLEAR)
        return ENDED_CLEAR;
    return watch->phase == KEEPING ? ENDED_KEEPING : ENDED_BADLY;
}

Ending watch_test(const Runner *runner, const RunnerRequest *request, RunnerReply *reply) {
    Watch watch = {runner, request, reply, RUNNING, NEVER};
    if (request->timeout_ms)
        enter(&watch, RUNNING, (Millis)MIN(request->timeout_ms, NEVER / 2));
    return supervise(&watch);
}

Ending watch_children(const Runner *runner, const RunnerRequest *request, RunnerReply *reply) {
    return supervise(&(Watch){runner, request, reply, LINGERING, clock_now() + LINGER_MS});
}
