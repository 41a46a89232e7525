/* A test is flaky if it fails and then passes. A worker knows that when both happen under one
 * lease. When the coordinator refuses a failure, or takes one back, the failure waits in the store
 * until the test has its final result. Its output counts against the job's limit meanwhile. */
#pragma once

#include "coordinator/core/job.h"

/* For a result whose test will run again. Does nothing unless it is a failure. */
void flaky_tests_remember(Job *job, Store *store, const char *worker, const TestResult *result);

/* Gives a final result a failed attempt and a name if its test is flaky, and forgets what was
 * remembered of the test. Returns whether the result has changed. */
bool flaky_tests_mark(Job *job, Store *store, const char *worker, TestResult *result);

/* After a restart, once the job has its tests. */
void flaky_tests_load(Job *job, Store *store);
