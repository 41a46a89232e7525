#include "coverage/bundle/shards.h"

#include "shared/base/json.h"
#include "shared/job/summary_keys.h"

/* The "shard" object of each job that has one. */
static json_t *shards_of(const Bundle *bundle) {
    json_t *shards = json_array();
    for (guint i = 0; i < bundle->jobs->len; i++) {
        json_auto_t *summary = bundle_summary(bundle, i, NULL);
        json_array_append(shards, json_object_get(summary, SUMMARY_SHARD));
    }
    return shards;
}

/* How many have this index, and the suite and count of `like`. */
static size_t count_alike(const json_t *shards, const json_t *like, int64_t index) {
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(shards); i++) {
        const json_t *shard = json_array_get(shards, i);
        count += json_integer_at(shard, SUMMARY_SHARD_INDEX) == index &&
                 json_integer_at(shard, SUMMARY_SHARD_COUNT) ==
                     json_integer_at(like, SUMMARY_SHARD_COUNT) &&
                 g_str_equal(json_text_at(shard, SUMMARY_SHARD_SUITE),
                             json_text_at(like, SUMMARY_SHARD_SUITE));
    }
    return count;
}

/* Round the circle of shards, each must be there as often as the one before it. */
static char *find_missing(const json_t *shards) {
    for (size_t i = 0; i < json_array_size(shards); i++) {
        const json_t *shard = json_array_get(shards, i);
        int64_t index = json_integer_at(shard, SUMMARY_SHARD_INDEX);
        int64_t count = json_integer_at(shard, SUMMARY_SHARD_COUNT);
        int64_t next = index < count ? index + 1 : 1;
        if (count_alike(shards, shard, next) < count_alike(shards, shard, index))
            return g_strdup_printf("shard %" G_GINT64_FORMAT " of %" G_GINT64_FORMAT " is missing",
                                   next, count);
    }
    return NULL;
}

char *bundle_missing_shard(const Bundle *bundle) {
    json_auto_t *shards = shards_of(bundle);
    return find_missing(shards);
}

bool bundle_has_all_shards(const Bundle *bundle) {
    json_auto_t *shards = shards_of(bundle);
    g_autofree char *missing = find_missing(shards);
    return !missing && json_array_size(shards) == bundle->jobs->len;
}
