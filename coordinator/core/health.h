/* Which workers can be believed in one job. A worker that reports a fault of its own is set aside.
 * So is one where tests fail that pass elsewhere: when a worker has nothing but failures to show,
 * they are doubted, which means not counted but run again on another worker, whose verdict stands.
 */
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

void health_set_aside(Health *health, uint64_t worker, const char *name, const char *reason,
                      Millis now);
/* Why the worker is set aside, or NULL. */
const char *health_unfit_reason(const Health *health, uint64_t worker);
/* False while it is set aside, or while too many of its failures are in doubt. */
bool health_may_take_tests(const Health *health, uint64_t worker);

/* Whether these results must be refused, for a second opinion on the failures among them. */
bool health_doubt(Health *health, uint64_t worker, const char *name, const Results *results);
/* Learns from results that are being accepted. */
void health_judge(Health *health, uint64_t worker, const char *name, const Results *results,
                  Millis now);

/* Queues a doubted test for its second opinion. Returns false for any other test. */
bool health_requeue(Health *health, uint32_t test);
/* A queue of doubted tests that this worker may judge, or NULL. */
TestQueue *health_tests_to_judge(Health *health, uint64_t worker);
