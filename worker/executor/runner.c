#include "worker/executor/runner.h"

#include "worker/executor/channel.h"
#include "worker/executor/guardian.h"
#include "worker/executor/process.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    LINGER_MS = 2000,     /* for a finished test's children to end by themselves */
    TERMINATE_MS = 2000,  /* between SIGTERM and SIGKILL */
    LAST_WORDS_MS = 1000, /* for the runner to answer once its test is killed */
    FOLD_MS = 1000,
    STOP_NOTICE_MS = 200,
    PIPE_READS = 16, /* enough to empty a pipe of the greatest size */
};

struct Runner {
    pid_t id; /* checked to be a descendant of ours */
    int socket;
    int output;
};

struct RunnerPool {
    RunnerStarter *start;
    void *context;
    GAsyncQueue *idle;
};

static void runner_free(void *data) {
    Runner *runner = data;
    close(runner->socket);
    close(runner->output);
    g_free(runner);
}

void runner_destroy(Runner *runner) {
    if (process_is_ours(runner->id)) { /* once it is dead, its id may be another's */
        kill(runner->id, SIGSTOP);     /* so that it starts nothing new */
        process_tree_kill(runner->id, 0);
        kill(runner->id, SIGKILL);
    }
    waitpid(runner->id, NULL, 0); /* fails at once for a child of the lit driver */
    guardian_kill_orphans();
    runner_free(runner);
}

RunnerPool *runner_pool_new(RunnerStarter *start, void *context) {
    RunnerPool *pool = g_new(RunnerPool, 1);
    *pool = (RunnerPool){start, context, g_async_queue_new_full(runner_free)};
    return pool;
}

void runner_pool_free(RunnerPool *pool) {
    if (!pool)
        return;
    g_async_queue_unref(pool->idle);
    g_free(pool);
}

void reply_clear(Reply *reply) {
    g_strfreev(reply->answer);
    g_free(reply->left_running);
    *reply = (Reply){0};
}

bool pause_unless_cancelled(int cancel, int milliseconds, GError **error) {
    return poll(&(struct pollfd){cancel, POLLIN, 0}, 1, milliseconds) <= 0 ||
           fail(error, EXIT_INCOMPLETE, "the test was cancelled");
}

static bool await_introduction(Runner *runner, GError **error) {
    g_auto(GStrv) words = channel_receive_words(runner->socket);
    if (!words || !words[0])
        return fail(error, EXIT_INCOMPLETE, "the process that runs tests died as it started");
    gint64 id;
    if (!g_ascii_string_to_signed(words[0], 10, 2, G_MAXINT32, &id, NULL) ||
        !process_is_ours((pid_t)id))
        return fail(error, EXIT_INCOMPLETE,
                    "the process that runs tests gave '%s' as its id, which covfarm did not start: "
                    "does lit run in a container? Then run covfarm inside it",
                    words[0]);
    runner->id = (pid_t)id;
    return true;
}

static Runner *runner_new(RunnerPool *pool, GError **error) {
    int sockets[2] = {-1, -1};
    int output[2] = {-1, -1};
    bool started = (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) == 0 &&
                    pipe2(output, O_CLOEXEC) == 0 && fcntl(output[0], F_SETFL, O_NONBLOCK) == 0) ||
                   fail_errno(error, "cannot start a process to run tests");
    started = started && pool->start(pool->context, sockets[1], output[1], error);
    close(sockets[1]);
    close(output[1]);
    Runner *runner = g_new(Runner, 1);
    *runner = (Runner){.socket = sockets[0], .output = output[0]};
    if (started && await_introduction(runner, error))
        return runner;
    runner_free(runner);
    return NULL;
}

static Runner *hand_to_runner(RunnerPool *pool, const char *const *words, GError **error) {
    for (Runner *idle; (idle = g_async_queue_try_pop(pool->idle));) {
        if (channel_send_words(idle->socket, words))
            return idle;
        runner_free(idle); /* it died while it was idle */
    }
    Runner *runner = runner_new(pool, error);
    if (runner)
        channel_send_words(runner->socket, words); /* a failure shows when the answer is read */
    return runner;
}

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
    Runner *runner;
    const Request *request;
    Reply *reply;
    Phase phase;
    gint64 phase_end_ms;
} Watch;

static gint64 now_ms(void) {
    return g_get_monotonic_time() / 1000;
}

static void enter(Watch *watch, Phase phase, gint64 milliseconds) {
    watch->phase = phase;
    watch->phase_end_ms = now_ms() + milliseconds;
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
            watch->reply->left_running = process_tree_names(runner);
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
    enter(watch, RUNNING, (gint64)later->timeout_ms);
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

static void supervise(Watch *watch) {
    const Request *request = watch->request;
    gint64 next_fold_ms = now_ms() + FOLD_MS;
    while (watch->phase < CLEAR) {
        struct pollfd events[] = {{request->cancel, POLLIN, 0},
                                  {watch->runner->socket, POLLIN, 0},
                                  {watch->runner->output, POLLIN, 0}};
        gint64 wait_ms = MIN(watch->phase_end_ms, next_fold_ms) - now_ms();
        poll(events, G_N_ELEMENTS(events), (int)MAX(wait_ms, 0));
        if (events[2].revents) {
            read_output(watch);
            heed_later_limit(watch);
        }
        if (events[0].revents) {
            watch->phase = CANCELLED;
        } else if (events[1].revents) {
            read_words(watch);
        } else if (now_ms() >= watch->phase_end_ms) {
            escalate(watch);
        } else if (now_ms() >= next_fold_ms) {
            if (request->spool)
                spool_fold(request->spool);
            next_fold_ms = now_ms() + FOLD_MS;
        }
    }
    read_output(watch);
}

static bool see_through(RunnerPool *pool, Watch *watch, GError **error) {
    supervise(watch);
    if (watch->phase == CLEAR) {
        g_async_queue_push(pool->idle, watch->runner);
        return true;
    }
    if (watch->phase == KEEPING) {
        watch->reply->keeper = watch->runner;
        return true;
    }
    runner_destroy(watch->runner);
    /* A scheduler that ends a job signals all its processes, and may reach the executor last. That
     * must not pass for a failed test. */
    return pause_unless_cancelled(watch->request->cancel, STOP_NOTICE_MS, error);
}

bool runner_pool_run(RunnerPool *pool, const Request *request, Reply *reply, GError **error) {
    if (!pause_unless_cancelled(request->cancel, 0, error))
        return false;
    Watch watch = {hand_to_runner(pool, request->words, error), request, reply, RUNNING,
                   G_MAXINT64};
    if (!watch.runner)
        return false;
    if (request->timeout_ms)
        enter(&watch, RUNNING, (gint64)MIN(request->timeout_ms, G_MAXINT64 / 2));
    return see_through(pool, &watch, error);
}

bool runner_pool_settle(RunnerPool *pool, Runner *keeper, const Request *request, Reply *reply,
                        GError **error) {
    Watch watch = {keeper, request, reply, LINGERING, now_ms() + LINGER_MS};
    return see_through(pool, &watch, error);
}
