/* The options that make a job count less than its whole suite does. */
#pragma once

#include "proto/message.h"

#include <jansson.h>
#include <stdbool.h>

/* An object from each such option's long name to its value, which is empty for a whole suite.
 * --filter, --filter-out and --shard have a string. The others have a sorted array of strings,
 * which for --tests-from and --rerun-failed are the tests' names. So two jobs are narrowed alike if
 * their objects are equal. */
json_t *job_narrowing_json(const JobSpec *spec);
