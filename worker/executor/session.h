/* One job on one machine: its suite, its collector and its runners. Any number of threads may list
 * and run at once. Each call takes a descriptor that becomes readable when it should give up. An
 * error is the machine's fault or the suite's, never a test's. */
#pragma once

#include "proto/executor.pb-c.h"
#include "proto/message.h"
#include "shared/base/error.h"
#include "worker/reuse/earlier_job.h"

typedef struct Session Session;

/* Takes on the job's folder and environment, so no other thread may be running. Borrows job. */
Session *session_new(const OpenJob *job, BlockFetcher fetcher, GError **error);
void session_free(Session *session); /* accepts NULL */

/* Loads the suite, which may take minutes. It must succeed before the calls below. */
bool session_open(Session *session, int cancel, GError **error);

Listing *session_list(Session *session, int cancel, GError **error);

/* Makes as many attempts as the job and the suite allow, and returns the last. If that one passes
 * after another has failed, its result tells of the latest failure. With --reuse it may make no
 * attempt, and return the earlier job's result. */
Finished *session_run(Session *session, const TestCase *test, int cancel, GError **error);
