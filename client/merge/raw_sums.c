/* Nearly all the time goes into comparing a file with a known module, which holds its bucket's lock
 * only for reading. Each thread then adds to a sum that no other one is using. */
#include "client/merge/raw_sums.h"

#include "shared/binary/correlate.h"

#include <xxhash.h>

typedef struct {
    Module *module;
    unsigned llvm_major;
    RawProfile first; /* of this, only the layout and a copy of the records remain */
    GAsyncQueue *idle_sums;

    /* Under the lock of the RawSums. */
    const char *first_path;
    size_t profiles;

    char *label;
    CounterSum *total;
} Known;

/* The modules whose headers look alike; nearly always one. */
typedef struct {
    GRWLock lock;
    GPtrArray *modules;
} Bucket;

struct RawSums {
    const BinaryIndex *binaries;
    GMutex lock;
    GHashTable *buckets;
};

static void known_free(gpointer data) {
    Known *known = data;
    counter_sum_free(known->total);
    g_free(known->label);
    g_async_queue_unref(known->idle_sums);
    g_free((void *)known->first.parts.records.data);
    module_unref(known->module);
    g_free(known);
}

static void bucket_free(gpointer data) {
    Bucket *bucket = data;
    g_ptr_array_unref(bucket->modules);
    g_rw_lock_clear(&bucket->lock);
    g_free(bucket);
}

RawSums *raw_sums_new(const BinaryIndex *binaries) {
    RawSums *sums = g_new0(RawSums, 1);
    sums->binaries = binaries;
    g_mutex_init(&sums->lock);
    sums->buckets = g_hash_table_new_full(NULL, NULL, NULL, bucket_free);
    return sums;
}

void raw_sums_free(RawSums *sums) {
    g_hash_table_unref(sums->buckets);
    g_mutex_clear(&sums->lock);
    g_free(sums);
}

static Bucket *bucket_for(RawSums *sums, const RawProfile *raw) {
    uint64_t key = XXH3_64bits_withSeed(&raw->shape, sizeof raw->shape, raw->parts.names.size);
    key = XXH3_64bits_withSeed(raw->parts.binary_ids.data, raw->parts.binary_ids.size, key);
    g_mutex_lock(&sums->lock);
    Bucket *bucket = g_hash_table_lookup(sums->buckets, hash_key(key));
    if (!bucket) {
        bucket = g_new0(Bucket, 1);
        g_rw_lock_init(&bucket->lock);
        bucket->modules = g_ptr_array_new_with_free_func(known_free);
        g_hash_table_insert(sums->buckets, hash_key(key), bucket);
    }
    g_mutex_unlock(&sums->lock);
    return bucket;
}

/* Without value profiling, every process of a program writes the very same bytes for them. */
static bool repeats_records(const RawProfile *raw, const RawProfile *first) {
    return raw->pointer_size == first->pointer_size &&
           raw->counters_delta == first->counters_delta &&
           (raw->shape.bitmap_bytes == 0 || raw->bitmap_delta == first->bitmap_delta) &&
           bytes_equal(raw->parts.records, first->parts.records);
}

static Known *find_match(const Bucket *bucket, const RawProfile *raw) {
    for (guint i = 0; i < bucket->modules->len; i++) {
        Known *known = bucket->modules->pdata[i];
        if (repeats_records(raw, &known->first) ? module_matches_but_for_records(known->module, raw)
                                                : module_matches(known->module, raw))
            return known;
    }
    return NULL;
}

static Known *add_module(Bucket *bucket, const RawProfile *raw, const BinaryIndex *binaries,
                         GError **error) {
    g_auto(GStrv) owners = binary_index_owners(binaries, raw);
    g_autoptr(Module) module = module_of_profile(raw, (const char *const *)owners, error);
    if (!module)
        return NULL;
    /* A correlated profile without a build id matches nothing until it has been resolved. */
    for (guint i = 0; i < bucket->modules->len; i++) {
        Known *known = bucket->modules->pdata[i];
        if (content_hash_equal(module_id(known->module), module_id(module)))
            return known;
    }
    g_autoptr(Binary) owner = *owners ? binary_open(*owners, NULL) : NULL;
    Known *known = g_new0(Known, 1);
    known->module = g_steal_pointer(&module);
    known->llvm_major = owner ? binary_llvm_major(owner, raw->version) : 0;
    Bytes records = raw->parts.records;
    known->first =
        (RawProfile){.pointer_size = raw->pointer_size,
                     .parts.records = {g_memdup2(records.data, records.size), records.size},
                     .counters_delta = raw->counters_delta,
                     .bitmap_delta = raw->bitmap_delta};
    known->idle_sums = g_async_queue_new_full((GDestroyNotify)counter_sum_free);
    g_ptr_array_add(bucket->modules, known);
    return known;
}

static Known *identify(RawSums *sums, const RawProfile *raw, GError **error) {
    Bucket *bucket = bucket_for(sums, raw);
    g_rw_lock_reader_lock(&bucket->lock);
    Known *known = find_match(bucket, raw);
    g_rw_lock_reader_unlock(&bucket->lock);
    if (known)
        return known;
    g_rw_lock_writer_lock(&bucket->lock);
    known = find_match(bucket, raw);
    Known *added = known ? NULL : add_module(bucket, raw, sums->binaries, error);
    g_rw_lock_writer_unlock(&bucket->lock);
    if (added)
        module_prepare(added->module);
    return known ? known : added;
}

static void add_profile(Known *known, const RawProfile *raw, uint64_t weight) {
    CounterSum *sum = g_async_queue_try_pop(known->idle_sums);
    if (!sum)
        sum = counter_sum_new(known->module);
    g_autoptr(CounterSum) single = weight == 1 ? NULL : counter_sum_new(known->module);
    if (!counter_sum_add_raw(single ? single : sum, raw, NULL))
        g_assert_not_reached(); /* the profile matched the module */
    if (single)
        counter_sum_add_sum(sum, single, weight);
    g_async_queue_push(known->idle_sums, sum);
}

bool raw_sums_add(RawSums *sums, const GArray *profiles, const char *path, uint64_t weight,
                  Module **unchecked, GError **error) {
    g_autofree Known **modules = g_new(Known *, profiles->len);
    for (guint i = 0; i < profiles->len; i++) {
        modules[i] = identify(sums, &g_array_index(profiles, RawProfile, i), error);
        if (!modules[i])
            return false;
        /* What one module of a file has added cannot be taken back when another proves damaged. */
        if (profiles->len == 1)
            *unchecked = modules[i]->module;
        else if (!module_names(modules[i]->module, error))
            return false;
    }
    for (guint i = 0; i < profiles->len; i++) {
        Known *known = modules[i];
        add_profile(known, &g_array_index(profiles, RawProfile, i), weight);
        g_mutex_lock(&sums->lock);
        if (known->profiles++ == 0 || strcmp(path, known->first_path) < 0)
            known->first_path = path;
        g_mutex_unlock(&sums->lock);
    }
    return true;
}

static ReduceInput finish_module(Known *known) {
    known->total = g_async_queue_pop(known->idle_sums);
    for (CounterSum *sum; (sum = g_async_queue_try_pop(known->idle_sums)); counter_sum_free(sum))
        counter_sum_add_sum(known->total, sum, 1);
    known->label = known->profiles == 1 ? g_strdup(known->first_path)
                                        : g_strdup_printf("%s with %zu more of the same program",
                                                          known->first_path, known->profiles - 1);
    return (ReduceInput){known->total, known->label, known->llvm_major};
}

void raw_sums_finish(RawSums *sums, GArray *inputs) {
    GHashTableIter each;
    gpointer value;
    g_hash_table_iter_init(&each, sums->buckets);
    while (g_hash_table_iter_next(&each, NULL, &value)) {
        const Bucket *bucket = value;
        for (guint i = 0; i < bucket->modules->len; i++) {
            Known *known = bucket->modules->pdata[i];
            if (known->profiles == 0 || !module_names(known->module, NULL))
                continue;
            ReduceInput input = finish_module(known);
            g_array_append_val(inputs, input);
        }
    }
}
