/* Whether the shards among a bundle's jobs make up their suites. */
#pragma once

#include "coverage/bundle/bundle.h"

/* A sentence that names a shard which the bundle has less often than another of the same suite, or
 * NULL. A suite that was run in two configurations has each shard twice. */
char *bundle_missing_shard(const Bundle *bundle);

/* Whether every job is a shard, and none is missing. */
bool bundle_has_all_shards(const Bundle *bundle);
