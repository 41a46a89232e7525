/* Accounts for the shards among a merge's inputs, by their manifests. */
#pragma once

#include "client/merge/inputs.h"

/* Appends a Problem for each shard that is missing, repeated, incomplete, or of another suite or
 * build than the first. Removes the repeats from `inputs`, so that no test counts twice. With an
 * `expected` number of 0 the manifests tell how many there are, and there need be none. */
void shards_check(GArray *inputs, unsigned expected, GPtrArray *problems);
