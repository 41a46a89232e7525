/* A job's tests, whatever their verdicts. Both answers go through all of a job's results, so they
 * use only the request's own connection to the store. */
#pragma once

#include "coordinator/http/query.h"

Answer answer_slowest_tests;

/* One test in each job that has this job's label or, if it has no label, its suite. */
Answer answer_test_history;
