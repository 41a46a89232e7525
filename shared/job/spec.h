/* What follows from the description of a job. */
#pragma once

#include "proto/message.h"

#include <stdbool.h>

/* Whether a filter, a list or a shard chooses among the suite's tests. */
bool job_is_narrowed(const JobSpec *spec);

/* The suite in a few words, for lists of jobs. */
char *job_title(const JobSpec *spec);

/* Tells suites apart that have the same title. Never 0. */
uint64_t job_suite_key(const JobSpec *spec);
