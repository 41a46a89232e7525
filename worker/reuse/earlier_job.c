#include "worker/reuse/earlier_job.h"

#include "worker/capture/module_files.h"
#include "worker/reuse/packing.h"

enum {
    PAUSE_AFTER_FAILURE_US = 10 * 1000 * 1000,
    MOST_MODEL_BYTES = 16 << 20, /* of tests that are kept unpacked */
};

struct EarlierJob {
    const ReuseSpec *spec;
    BlockFetcher fetcher;
    GPtrArray *bundles;
    char *failure; /* why a bundle could not be opened */

    GMutex lock; /* guards the rest */
    GPtrArray *indexes;
    gint64 next_try_us;  /* tests run meanwhile, and do not each wait for a silent coordinator */
    GHashTable *entries; /* by name */
    GHashTable *models;  /* a block's hash to its TestModel */
    size_t model_bytes;
};

EarlierJob *earlier_job_new(const ReuseSpec *spec, BlockFetcher fetcher) {
    EarlierJob *earlier = g_new(EarlierJob, 1);
    *earlier = (EarlierJob){
        .spec = spec,
        .fetcher = fetcher,
        .bundles = g_ptr_array_new_with_free_func((GDestroyNotify)bundle_free),
        .indexes = g_ptr_array_new_with_free_func(message_free),
        .entries = g_hash_table_new(g_str_hash, g_str_equal),
        .models = g_hash_table_new_full(content_hash_bucket, content_hash_equal, NULL,
                                        (GDestroyNotify)test_model_unref),
    };
    g_mutex_init(&earlier->lock);
    for (size_t i = 0; i < spec->n_bundles && !earlier->failure; i++) {
        g_autoptr(GError) error = NULL;
        Bundle *bundle = bundle_open(spec->bundles[i], &error);
        if (bundle)
            g_ptr_array_add(earlier->bundles, bundle);
        else
            earlier->failure = g_strconcat("a worker cannot reuse: ", error->message, NULL);
    }
    return earlier;
}

void earlier_job_free(EarlierJob *earlier) {
    if (!earlier)
        return;
    g_hash_table_unref(earlier->models);
    g_hash_table_unref(earlier->entries);
    g_ptr_array_unref(earlier->indexes);
    g_ptr_array_unref(earlier->bundles);
    g_mutex_clear(&earlier->lock);
    g_free(earlier->failure);
    g_free(earlier);
}

GBytes *earlier_job_block(EarlierJob *earlier, const ContentHash *hash, int cancel) {
    for (guint i = 0; i < earlier->bundles->len; i++) {
        GBytes *block = block_set_unpack(((Bundle *)earlier->bundles->pdata[i])->blocks, hash);
        if (block)
            return block;
    }
    if (!earlier->spec->from_farm)
        return NULL;
    g_autoptr(GBytes) block = earlier->fetcher.fetch(earlier->fetcher.context, hash, cancel);
    ContentHash actual = block ? content_hash(bytes_of(block)) : (ContentHash){0};
    return block && content_hash_equal(&actual, hash) ? g_steal_pointer(&block) : NULL;
}

/* Of two jobs that have kept a test, the one that was named first is taken. */
static bool read_next_index(EarlierJob *earlier, int cancel) {
    ContentHash hash;
    g_autoptr(GBytes) block =
        content_hash_from_bytes(BYTES_OF_FIELD(earlier->spec->indexes[earlier->indexes->len]),
                                &hash)
            ? earlier_job_block(earlier, &hash, cancel)
            : NULL;
    ReuseIndex *index = block ? reuse_index_decode(bytes_of(block)) : NULL;
    if (!index)
        return false;
    g_ptr_array_add(earlier->indexes, index);
    for (size_t i = 0; i < index->n_entries; i++) {
        ReuseEntry *entry = index->entries[i];
        const ReuseEntry *known = g_hash_table_lookup(earlier->entries, entry->name);
        if (!known || entry->lasts || (known->blocks.len == 0 && !known->lasts))
            g_hash_table_insert(earlier->entries, entry->name, entry);
    }
    return true;
}

/* The caller holds the lock. Returns whether all have been read. */
static bool read_indexes(EarlierJob *earlier, int cancel) {
    while (earlier->indexes->len < earlier->spec->n_indexes &&
           g_get_monotonic_time() >= earlier->next_try_us)
        if (!read_next_index(earlier, cancel))
            earlier->next_try_us = g_get_monotonic_time() + PAUSE_AFTER_FAILURE_US;
    return earlier->indexes->len == earlier->spec->n_indexes;
}

const ReuseEntry *earlier_job_find(EarlierJob *earlier, const char *test, int cancel,
                                   char **why_not) {
    g_autoptr(GMutexLocker) locked G_GNUC_UNUSED = g_mutex_locker_new(&earlier->lock);
    bool has_all = read_indexes(earlier, cancel);
    const ReuseEntry *entry = g_hash_table_lookup(earlier->entries, test);
    if (entry && entry->blocks.len >= sizeof(ContentHash))
        return entry;
    if (entry)
        *why_not = g_strconcat("in the earlier job ", entry->why_not, NULL);
    else if (has_all)
        *why_not = g_strdup("the earlier job had no test of that name");
    else
        *why_not = g_strdup(earlier->failure ? earlier->failure
                                             : "the earlier job's list of tests cannot be read");
    return NULL;
}

const ReuseEntry *earlier_job_entry(EarlierJob *earlier, const char *test) {
    g_autoptr(GMutexLocker) locked G_GNUC_UNUSED = g_mutex_locker_new(&earlier->lock);
    return g_hash_table_lookup(earlier->entries, test);
}

static TestModel *take_model(EarlierJob *earlier, const ContentHash *hash, int cancel) {
    g_autoptr(GMutexLocker) locked G_GNUC_UNUSED = g_mutex_locker_new(&earlier->lock);
    TestModel *model = g_hash_table_lookup(earlier->models, hash);
    if (model)
        return test_model_ref(model);
    g_autoptr(GBytes) block = earlier_job_block(earlier, hash, cancel);
    g_autoptr(ReusableTest) test = block ? test_block_unpack(bytes_of(block), NULL) : NULL;
    if (!test)
        return NULL;
    if (earlier->model_bytes > MOST_MODEL_BYTES) {
        g_hash_table_remove_all(earlier->models);
        earlier->model_bytes = 0;
    }
    model = test_model_new(test, hash);
    earlier->model_bytes += test_model_size(model);
    g_hash_table_insert(earlier->models, (void *)test_model_block(model), model);
    return test_model_ref(model);
}

ReusableTest *earlier_job_unpack(EarlierJob *earlier, Bytes block, int cancel) {
    ContentHash hash;
    if (!packing_model(block, &hash))
        return test_block_unpack(block, NULL);
    g_autoptr(TestModel) model = take_model(earlier, &hash, cancel);
    return model ? test_block_unpack(block, model) : NULL;
}

/* After a test's own block, an entry names its model and its builds. Those tell its kind. */
static const ReuseEntry *entry_of_commonest_kind(GHashTable *entries) {
    g_autoptr(GHashTable) counts =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
    const ReuseEntry *commonest = NULL;
    guint most = 0;
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, entries);
    for (void *value; g_hash_table_iter_next(&iterator, NULL, &value);) {
        const ReuseEntry *entry = value;
        if (entry->blocks.len < sizeof(ContentHash))
            continue;
        GBytes *kind = g_bytes_new_static(entry->blocks.data + sizeof(ContentHash),
                                          entry->blocks.len - sizeof(ContentHash));
        guint count = GPOINTER_TO_UINT(g_hash_table_lookup(counts, kind)) + 1;
        g_hash_table_insert(counts, kind, GUINT_TO_POINTER(count));
        commonest = count > most ? entry : commonest;
        most = MAX(most, count);
    }
    return commonest;
}

ReusableTest *earlier_job_typical_test(EarlierJob *earlier, int cancel) {
    g_mutex_lock(&earlier->lock);
    read_indexes(earlier, cancel);
    const ReuseEntry *entry = entry_of_commonest_kind(earlier->entries);
    g_mutex_unlock(&earlier->lock);
    g_autoptr(GBytes) block =
        entry ? earlier_job_block(earlier, (const ContentHash *)entry->blocks.data, cancel) : NULL;
    return block ? earlier_job_unpack(earlier, bytes_of(block), cancel) : NULL;
}

bool earlier_job_copy(EarlierJob *earlier, Bytes block, const char *scratch, int cancel) {
    ContentHash hash;
    if (packing_model(block, &hash) && !module_files_have(scratch, &hash)) {
        g_autoptr(GBytes) model = earlier_job_block(earlier, &hash, cancel);
        if (!model || !module_files_put(scratch, &hash, bytes_of(model), NULL))
            return false;
    }
    hash = content_hash(block);
    return module_files_put(scratch, &hash, block, NULL);
}
