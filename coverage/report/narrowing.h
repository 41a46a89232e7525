/* The options that made a job count less than its whole suite, as a JSON object like a summary's
 * "narrowed_by". Two jobs' totals can be compared only if those are the same. */
#pragma once

#include "coverage/bundle/bundle.h"

/* Of all the bundle's jobs together: a suite's shards are not narrowed by being shards. `narrowing`
 * is NULL if a job does not say. */
bool narrowing_of(const Bundle *bundle, json_t **narrowing, GError **error);

/* The options in which the two differ, such as "--filter", owned by the array. With `of_code`, only
 * those that choose programs or sources; otherwise only those that choose tests. */
GPtrArray *narrowing_differences(const json_t *a, const json_t *b, bool of_code);
