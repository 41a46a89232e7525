/* A worker may turn out to be sick after some of its failures were accepted. They must then run
 * again, but a sum cannot be taken apart. So the counts of a delta that holds only failures are
 * kept out of the job's sums, in rows of that worker's, until the job closes. Its tests are done
 * meanwhile. */
#pragma once

#include "coordinator/core/job.h"

/* For results that job_record has stored as held for this worker. Otherwise as job_add_counts. */
void held_failures_add(Job *job, Store *store, uint64_t worker, uint32_t tests, Bytes packed);

/* Forgets the worker's held results with their counts, hit sets and files. Returns their tests, as
 * uint32_t, for the caller to queue. */
GArray *held_failures_take_back(Job *job, Store *store, uint64_t worker);

/* Adds all the held counts to the job's sums, for good. */
void held_failures_release(Job *job, Store *store);
