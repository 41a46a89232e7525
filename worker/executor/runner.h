/* A runner is a resident process that runs one attempt at a time. It is a subreaper, so all that
 * the attempt starts stays below it, even after setsid or a double fork. There are two kinds: the
 * command runner, and forks of the lit driver.
 *
 * It speaks in lists of words (channel.h). It first sends its process id. To each request it sends
 * an answer when the test has ended, and then an empty list when it has no children left. What the
 * test prints goes to the runner's standard output. SIGUSR1 tells it to start nothing more for this
 * request. It exits when its socket closes. */
#pragma once

#include "shared/base/error.h"
#include "worker/capture/collector.h"
#include "worker/executor/output.h"

/* Runners of one kind, started as they are needed. Thread-safe. */
typedef struct RunnerPool RunnerPool;

/* Starts a runner on copies of these descriptors. */
typedef bool RunnerStarter(void *context, int socket, int output, GError **error);

RunnerPool *runner_pool_new(RunnerStarter *start, void *context);
void runner_pool_free(RunnerPool *pool); /* when no request is running; accepts NULL */

/* A time limit that replaces the first one, counted from when the test has printed some text. */
typedef struct {
    bool (*begins)(const Output *output, const void *context); /* NULL if there is no such limit */
    const void *context;
    uint64_t timeout_ms;
} LaterLimit;

typedef struct {
    const char *const *words;
    uint64_t timeout_ms; /* 0 means none */
    LaterLimit later;
    int cancel;   /* becomes readable when everything must be killed at once */
    Spool *spool; /* folded while the test runs; may be NULL */
    Output *output;
    bool keeps_children; /* return when the test has ended, and leave its children running */
} RunnerRequest;

typedef struct Runner Runner;

typedef struct {
    GStrv answer; /* NULL if the runner died or had to be killed */
    bool timed_out;
    bool later_limit_began;
    char *left_running; /* the names of processes that outstayed the test and were ended, or NULL */
    Runner *keeper;     /* with `keeps_children`; for runner_pool_settle or runner_destroy */
} RunnerReply;

void runner_reply_clear(RunnerReply *reply);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RunnerReply, runner_reply_clear)

/* Returns when every process of the request has ended. Fails if it was cancelled or if no runner
 * can be started. */
bool runner_pool_run(RunnerPool *pool, const RunnerRequest *request, RunnerReply *reply,
                     GError **error);

/* Finishes a request that kept its children: they now get their time to end. */
bool runner_pool_settle(RunnerPool *pool, Runner *keeper, const RunnerRequest *request,
                        RunnerReply *reply, GError **error);

/* Kills a runner, in any state, with all that is below it. */
void runner_destroy(Runner *runner);

/* Waits for `cancel` to become readable, and fails if it does. */
bool pause_unless_cancelled(int cancel, int milliseconds, GError **error);
