/* Follows one request that a runner (runner.h) has been sent: reads its output and its answer, and
 * ends what outstays its time, first with SIGTERM and then with SIGKILL. */
#pragma once

#include "worker/executor/runner.h"

#include <sys/types.h>

enum {
    LINGER_MS = 2000,    /* for a finished test's children to end by themselves */
    TERMINATE_MS = 2000, /* between SIGTERM and SIGKILL */
    FOLD_MS = 1000,      /* between two readings of a running test's spool */
};

struct Runner {
    pid_t id; /* checked to be a descendant of ours */
    int socket;
    int output;
};

typedef enum {
    ENDED_CLEAR,   /* the runner has no children, and can take another request */
    ENDED_KEEPING, /* the test has ended, and its children may go on */
    ENDED_BADLY,   /* the runner died or hangs, or the request was cancelled: destroy it */
} Ending;

/* Both block, and fill in all of `reply` but its keeper. */
Ending watch_test(const Runner *runner, const RunnerRequest *request, RunnerReply *reply);
/* For a request that ended in ENDED_KEEPING. */
Ending watch_children(const Runner *runner, const RunnerRequest *request, RunnerReply *reply);
