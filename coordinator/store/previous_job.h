/* How each test ended in the job before this one: see store_previous_job. It reads all the results
 * of that job, so it is not for the main thread. */
#pragma once

#include "coordinator/store/store.h"

typedef struct {
    uint64_t id;
    GHashTable *verdicts; /* from a test's name to its word */
} PreviousJob;

/* NULL if there is no such job, or if it is damaged. That damage is not left noted in the store. */
PreviousJob *previous_job_load(Store *store, const JobStatus *job);
void previous_job_free(PreviousJob *previous); /* accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PreviousJob, previous_job_free)

/* "failed", "flaky", "passed", "skipped", or "not_run" if that job did not have the test. */
const char *previous_job_verdict(const PreviousJob *previous, const char *test);
