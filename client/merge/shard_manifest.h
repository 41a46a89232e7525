/* What `run --shard` writes beside its profile, so that a merge can account for every shard.
 * docs/architecture.md describes the file. */
#pragma once

#include "shared/base/bytes.h"

#include <jansson.h>

enum {
    SHARD_LIMIT = 10000
};

/* How many flaky tests the shard had. Its "flaky_tests" may name only the first of them. */
#define MANIFEST_FLAKY_COUNT "flaky_count"

/* A checked view: all but `json` is borrowed from it. */
typedef struct {
    json_t *json;
    int index; /* from 1 */
    int count;
    const char *suite;     /* the hash of the test names of all the shards */
    const char *profile;   /* the hash of the file */
    const char *directory; /* the job's working folder */
    bool complete;
    json_t *modules; /* objects with a "path" and a "build", both strings */
} ShardManifest;

char *shard_manifest_path(const char *profile);

/* Writes it beside a finished profile if the job's summary is that of a shard, and otherwise
 * removes one that an earlier job left there. */
bool shard_manifest_update(const char *profile, json_t *summary, GError **error);

/* Messages are written to follow the manifest's name and a colon. */
ShardManifest *shard_manifest_parse(Bytes text, GError **error);
void shard_manifest_free(ShardManifest *manifest); /* accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ShardManifest, shard_manifest_free)

/* Whether this is the profile that it was written for. */
bool shard_manifest_is_of(const ShardManifest *manifest, Bytes profile);
