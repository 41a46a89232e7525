/* The store's record of what each finished job reached. A point outlives its job.
 *
 * A point is made in two steps. trend_add records what the job's status says. trend_describe adds
 * its series (series.h) and its lines, which take the job's bundle. The points of earlier releases
 * have had only the first step, so they get the second in the same way as new ones. */
#pragma once

#include "coordinator/store/store.h"

/* Adds a finished job's point if it has a profile, and forgets the oldest beyond the limits. */
void trend_add(Store *store, const JobSpec *spec, const JobStatus *status, Millis now);

GArray *trend_undescribed_jobs(Store *store); /* of uint64_t */

/* `folders` is as coordinator/finish/folder_lines.h encodes it, or empty if the job has no bundle.
 * `warning` says why those figures may be wrong, or is empty. */
void trend_describe(Store *store, const JobSpec *spec, const JobStatus *status, Bytes folders,
                    const char *warning);
/* For a job of which nothing but its point is left. */
void trend_describe_unknown(Store *store, uint64_t job);

/* Its strings and bytes last only for the visit. */
typedef struct {
    uint64_t job;
    Millis finished;
    uint32_t tests;
    bool partial; /* the job was incomplete, or was narrowed */
    bool complete;
    bool expired;
    const char *commit;
    const char *warning;
    Reach reach;
    Bytes folders; /* empty if the job had no bundle, or if they are damaged */
} TrendPoint;

/* The oldest first. */
typedef void TrendVisitor(const TrendPoint *point, void *context);
void trend_each_of_suite(Store *store, const char *suite, TrendVisitor *visit, void *context);
void trend_each_of_series(Store *store, const char *series, TrendVisitor *visit, void *context);
void trend_visit_job(Store *store, uint64_t job, TrendVisitor *visit, void *context);

GStrv trend_suites(Store *store, unsigned count); /* the latest first */

typedef struct {
    const char *id;
    const char *label;
    const char *suite;
    const char *variant;
    bool is_mixed; /* its jobs are unknown, and may be unlike each other */
    uint64_t jobs;
    uint64_t latest_job;
} TrendSeries;

/* The likeliest to be wanted come first, so that jobs that ran once cannot crowd out a nightly one:
 * those with several jobs, then those with a label, then those of a whole suite, then the latest.
 */
typedef void SeriesVisitor(const TrendSeries *series, void *context);
void trend_each_series(Store *store, unsigned count, SeriesVisitor *visit, void *context);
void trend_visit_series(Store *store, const char *id, SeriesVisitor *visit, void *context);
