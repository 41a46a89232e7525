#include "worker/executor/runner.h"

#include "shared/os/process_tree.h"
#include "worker/executor/channel.h"
#include "worker/executor/guardian.h"
#include "worker/executor/watch.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    STOP_NOTICE_MS = 200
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

void runner_reply_clear(RunnerReply *reply) {
    g_strfreev(reply->answer);
    g_free(reply->left_running);
    *reply = (RunnerReply){0};
}

bool pause_unless_cancelled(int cancel, int milliseconds, GError **error) {
    return poll(&(struct pollfd){cancel, POLLIN, 0}, 1, milliseconds) <= 0 ||
           fail(error, ERROR_FAILED, "the test was cancelled");
}

static bool await_introduction(Runner *runner, GError **error) {
    g_auto(GStrv) words = channel_receive_words(runner->socket);
    if (!words || !words[0])
        return fail(error, ERROR_FAILED, "the process that runs tests died as it started");
    gint64 id;
    if (!g_ascii_string_to_signed(words[0], 10, 2, G_MAXINT32, &id, NULL) ||
        !process_is_ours((pid_t)id))
        return fail(error, ERROR_FAILED,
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

/* Gives the runner to whoever has it next. */
static bool hand_on(RunnerPool *pool, Runner *runner, Ending ending, const RunnerRequest *request,
                    RunnerReply *reply, GError **error) {
    if (ending == ENDED_CLEAR) {
        g_async_queue_push(pool->idle, runner);
        return true;
    }
    if (ending == ENDED_KEEPING) {
        reply->keeper = runner;
        return true;
    }
    runner_destroy(runner);
    /* A scheduler that ends a job signals all its processes, and may reach the executor last. That
     * must not pass for a failed test. */
    return pause_unless_cancelled(request->cancel, STOP_NOTICE_MS, error);
}

bool runner_pool_run(RunnerPool *pool, const RunnerRequest *request, RunnerReply *reply,
                     GError **error) {
    if (!pause_unless_cancelled(request->cancel, 0, error))
        return false;
    Runner *runner = hand_to_runner(pool, request->words, error);
    return runner &&
           hand_on(pool, runner, watch_test(runner, request, reply), request, reply, error);
}

bool runner_pool_settle(RunnerPool *pool, Runner *keeper, const RunnerRequest *request,
                        RunnerReply *reply, GError **error) {
    return hand_on(pool, keeper, watch_children(keeper, request, reply), request, reply, error);
}
