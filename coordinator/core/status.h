/* What clients are told of the farm. */
#pragma once

#include "coordinator/core/farm.h"

/* The part of a status that the job alone gives. */
JobStatus *status_of_results(const Job *job, Millis now);

/* NULL if there is no such job, open or finished. */
JobStatus *status_of_job(const Farm *farm, uint64_t id);

/* Adds the failures, flaky tests and problems that came after that piece of news, up to about a
 * megabyte. */
void status_add_news(const Farm *farm, JobStatus *status, uint64_t after);

/* The open jobs, the workers, and so many of the latest finished jobs that fit `filter`, which may
 * be NULL. */
FarmStatus *status_of_farm(const Farm *farm, const JobFilter *filter, unsigned finished_jobs);
