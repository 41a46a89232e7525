/* Which workers can be believed in one job.
 *
 * - A failure may be its machine's fault. So it is doubted: it does not count, and the test runs on
 *   another worker. A retry travels the same way.
 * - A worker is proven once it has passed a test, and until a test that failed there passes
 *   elsewhere. Doubted tests go to a proven worker if there is one, and its verdict stands.
 * - A failure stands at once if there is no other worker, or if the suite is plainly broken: most
 *   tests fail on this worker, and others have agreed each time.
 * - A worker is set aside if it reports a fault of its own, or if it has nothing but failures that
 *   pass elsewhere.
 * - The failures that stood run again when their worker is set aside, or stops being proven. */
#pragma once

#include "coordinator/core/test_queue.h"

typedef struct Health Health;

/* Borrows its arguments. The keys of `connected` are the ids of the farm's workers. */
Health *health_new(Job *job, Store *store, GHashTable *connected);
void health_free(Health *health);

/* Counts the job's fit and proven workers. The functions below go by the latest count. */
void health_census(Health *health);
/* The connected workers that are not set aside. */
uint32_t health_fit_workers(const Health *health);
/* Whether no connected worker can run the job, and nothing suggests that a new one could. */
bool health_is_hopeless(const Health *health);

void health_set_aside(Health *health, uint64_t worker, const char *name, const char *reason,
                      Millis now);
/* Keeps the job from a worker of another platform. That is no fault, so it is not reported.
 * `fleet_prefix` is as in FarmPolicy. */
void health_match_platform(Health *health, uint64_t worker, const Poll *poll,
                           const char *fleet_prefix);
/* Why the worker is set aside, or NULL. */
const char *health_unfit_reason(const Health *health, uint64_t worker);
/* False while it is set aside, or has nothing to show but failures that are in doubt. */
bool health_may_take_tests(const Health *health, uint64_t worker);

/* Whether these results must be refused, so that their failures run on another worker. */
bool health_doubt(Health *health, uint64_t worker, const char *name, const Results *results);
/* Learns from results that are being accepted. */
void health_judge(Health *health, uint64_t worker, const char *name, const Results *results,
                  Millis now);
/* Takes back the failures of the workers that have lost their credit, and queues their tests. */
void health_rerun_discredited(Health *health);

/* Queues a doubted test for another worker. Returns false for any other test. */
bool health_requeue(Health *health, uint32_t test);
/* A queue of doubted tests that this worker may judge, or NULL. */
TestQueue *health_tests_to_judge(Health *health, uint64_t worker);
/* Visits every queue of doubted tests. */
void health_each_queue(const Health *health, void (*visit)(const TestQueue *queue, void *context),
                       void *context);
/* How many attempts of the test have failed and were doubted. */
uint32_t health_earlier_attempts(const Health *health, uint32_t test);
