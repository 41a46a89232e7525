/* How long each test of a suite took when it last ran. It only orders work, so it is a database of
 * its own, which several coordinators may share; its failures are logged and otherwise ignored. */
#pragma once

#include "coordinator/store/database.h"
#include "proto/message.h"
#include "shared/base/clock.h"

typedef Database History;

/* NULL, which the others accept, if that fails. */
History *history_open(const char *path, bool durable);

/* The recorded times of one suite's tests. */
typedef struct SuiteTimes SuiteTimes;

SuiteTimes *history_read(History *history, const SuiteSpec *suite);
void suite_times_free(SuiteTimes *times);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SuiteTimes, suite_times_free)

uint32_t suite_times_find(const SuiteTimes *times, const char *test); /* in ms; 0 if unknown */
/* Call it at most once for each test. suite_times_find may not see the new time. */
void suite_times_set(SuiteTimes *times, const char *test, uint32_t duration_ms);
/* Stores the times that were set, and keeps those of the suite's other tests. */
void history_write(History *history, SuiteTimes *times, uint32_t tests_in_job, Millis now);
