/* Which workers can be believed in a job. A worker that reports a fault of its own is set aside. So
 * is one where tests fail that pass elsewhere: when a worker has nothing but failures to show, they
 * are doubted, which means not counted but run again on another worker, whose verdict stands. */
#pragma once

#include "coordinator/core/farm.h"

void health_init(Assignment *assignment);
void health_clear(Assignment *assignment);

/* Counts the job's fit and proven workers. The functions below go by the latest count. */
void health_census(const Farm *farm, Assignment *assignment);

void health_set_aside(Farm *farm, Assignment *assignment, uint64_t worker, const char *name,
                      const char *reason);

/* Why the worker is set aside, or NULL. */
const char *health_unfit_reason(const Assignment *assignment, const Worker *worker);

/* False while it is set aside, or while too many of its failures are in doubt. */
bool health_may_take_tests(const Assignment *assignment, const Worker *worker);

/* Whether these results must be refused, for a second opinion on the failures among them. */
bool health_doubt(const Farm *farm, Assignment *assignment, const Worker *worker,
                  const Results *results);

/* Learns from results that are being accepted. */
void health_judge(Farm *farm, Assignment *assignment, const Worker *worker, const Results *results);

/* Queues a doubted test for its second opinion. Returns false for any other test. */
bool health_requeue(Assignment *assignment, uint32_t test);

/* A queue of doubted tests that this worker may judge, or NULL. */
TestQueue *health_tests_to_judge(Assignment *assignment, const Worker *worker);
