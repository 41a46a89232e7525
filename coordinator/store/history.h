/* How long each test of a suite took when it last ran. It only orders work, so it is a database of
 * its own, which several coordinators may share; its failures are logged and otherwise ignored. */
#pragma once

#include "coordinator/core/job.h"

typedef Database History;

/* NULL, which the others accept, if that fails. */
History *history_open(const char *path, bool durable);

/* Gives the job's unfinished tests their recorded times. */
void history_recall(History *history, Job *job);

/* Records the times of the job's finished tests, and keeps those of the suite's other tests. */
void history_remember(History *history, const Job *job, Millis now);
