/* The store's record of what each finished job reached. A point outlives its job. */
#pragma once

#include "coordinator/store/store.h"

typedef struct {
    uint64_t job;
    Millis finished;
    uint32_t tests;
    bool partial; /* the job was incomplete, or ran a selection of its suite */
    Reach reach;
} TrendPoint;

/* Adds a finished job's point if it has a profile, and forgets the oldest beyond the limits. */
void trend_add(Store *store, const JobSpec *spec, const JobStatus *status, Millis now);

GStrv trend_suites(Store *store, unsigned count); /* the latest first */

typedef void TrendVisitor(const TrendPoint *point, void *context);
void trend_each_point(Store *store, const char *suite, TrendVisitor *visit, void *context);
