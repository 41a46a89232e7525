#include "client/merge/indexed_sums.h"

#include "shared/base/writer.h"
#include "shared/profile/indexed_format.h"
#include "shared/profile/names.h"

typedef struct {
    char *path;
    unsigned version;
    uint64_t flags;
    GBytes *binary_ids;
    GBytes *vtable_names;
    GPtrArray *entries; /* filled at the end */
    CounterSum *sum;
} Source;

/* The sum of the records that agree in hashes, sizes, version and flags. Those that differ in any
 * of these stay apart, for the reduce to settle. */
typedef struct {
    FunctionRecord record;
    Source *source;
    Bytes name;
    uint8_t *bitmap;
    GArray **sites;
    uint64_t counters[]; /* the sites and the bitmap follow */
} Entry;

struct IndexedSums {
    GMutex lock;
    GPtrArray *sources;
    GHashTable *entries;
    GStringChunk *names;
};

static void source_free(gpointer data) {
    Source *source = data;
    counter_sum_free(source->sum);
    g_ptr_array_unref(source->entries);
    g_bytes_unref(source->vtable_names);
    g_bytes_unref(source->binary_ids);
    g_free(source->path);
    g_free(source);
}

static void entry_free(gpointer data) {
    Entry *entry = data;
    for (uint32_t i = 0; i < record_site_count(&entry->record); i++)
        g_clear_pointer(&entry->sites[i], g_array_unref);
    g_free(entry);
}

static guint entry_hash(gconstpointer entry) {
    const FunctionRecord *record = &((const Entry *)entry)->record;
    return (guint)(record->name_hash ^ record->function_hash);
}

static int compare_records(const FunctionRecord *a, const FunctionRecord *b) {
    int order = compare_u64(&a->name_hash, &b->name_hash);
    order = order ? order : compare_u64(&a->function_hash, &b->function_hash);
    order = order ? order : (int)a->counter_count - (int)b->counter_count;
    order = order ? order : (int)a->bitmap_size - (int)b->bitmap_size;
    return order ? order : memcmp(a->site_counts, b->site_counts, sizeof a->site_counts);
}

static gboolean entries_equal(gconstpointer a, gconstpointer b) {
    const Entry *left = a;
    const Entry *right = b;
    return compare_records(&left->record, &right->record) == 0 &&
           left->source->version == right->source->version &&
           left->source->flags == right->source->flags;
}

IndexedSums *indexed_sums_new(void) {
    IndexedSums *sums = g_new0(IndexedSums, 1);
    g_mutex_init(&sums->lock);
    sums->sources = g_ptr_array_new_with_free_func(source_free);
    sums->entries = g_hash_table_new_full(entry_hash, entries_equal, entry_free, NULL);
    sums->names = g_string_chunk_new(1 << 16);
    return sums;
}

void indexed_sums_free(IndexedSums *sums) {
    g_clear_pointer(&sums->names, g_string_chunk_free);
    g_hash_table_unref(sums->entries);
    g_ptr_array_unref(sums->sources);
    g_mutex_clear(&sums->lock);
    g_free(sums);
}

static Entry *entry_for(IndexedSums *sums, Source *source, const IndexedFunction *function) {
    const FunctionRecord *record = &function->record;
    Entry *entry =
        g_hash_table_lookup(sums->entries, &(Entry){.record = *record, .source = source});
    if (entry) {
        if (strcmp(source->path, entry->source->path) < 0)
            entry->source = source;
        return entry;
    }
    size_t sites = record_site_count(record);
    entry = g_malloc0(sizeof(Entry) + function->counters.size + (sites * sizeof(GArray *)) +
                      record->bitmap_size);
    entry->record = *record;
    entry->source = source;
    entry->sites = (GArray **)(entry->counters + record->counter_count);
    entry->bitmap = (uint8_t *)(entry->sites + sites);
    entry->name.size = function->name.size;
    entry->name.data = (const uint8_t *)g_string_chunk_insert_len(
        sums->names, (const char *)function->name.data, (gssize)function->name.size);
    g_hash_table_add(sums->entries, entry);
    return entry;
}

static void entry_add(Entry *entry, const IndexedFunction *function, uint64_t weight) {
    Reader counters = reader_of(function->counters);
    for (uint32_t i = 0; i < entry->record.counter_count; i++)
        entry->counters[i] =
            saturating_add(entry->counters[i], saturating_multiply(reader_u64(&counters), weight));
    Reader bitmap = reader_of(function->bitmap);
    for (uint32_t i = 0; i < entry->record.bitmap_size; i++)
        entry->bitmap[i] |= (uint8_t)reader_number(&bitmap, function->bitmap_stride);
    GArray **site = entry->sites;
    for (ValueKind kind = 0; kind < VALUE_KINDS; kind++) {
        Reader pairs = reader_of(function->values.values[kind]);
        Bytes sizes = function->values.site_sizes[kind];
        for (size_t i = 0; i < sizes.size; i++) {
            SiteValue values[SITE_VALUE_LIMIT];
            size_t count = sizes.data[i];
            site_values_read(&pairs, values, count);
            site_add(site++, values, count, weight);
        }
    }
}

static bool check_summable(const IndexedProfile *profile, GError **error) {
    if (profile->flags & PROFILE_MEMPROF)
        return profile_fail(error, PROFILE_UNSUPPORTED,
                            "it holds a memory profile, which only llvm-profdata can merge");
    for (IndexedWalk walk = indexed_walk(profile); indexed_walk_next(&walk);) {
        Reader counters = reader_of(walk.function.counters);
        if (reader_u64(&counters) > indexed_largest_count(profile->version))
            return profile_fail(error, PROFILE_UNSUPPORTED,
                                "it marks functions as hot or warm in place of counts, which only "
                                "llvm-profdata can merge");
    }
    return true;
}

bool indexed_sums_add(IndexedSums *sums, const IndexedProfile *profile, const char *path,
                      uint64_t weight, GError **error) {
    if (!check_summable(profile, error))
        return false;
    Source *source = g_new(Source, 1);
    *source = (Source){
        .path = g_strdup(path),
        .version = profile->version,
        .flags = profile->flags,
        .binary_ids = g_bytes_new(profile->binary_ids.data, profile->binary_ids.size),
        .vtable_names = g_bytes_new(profile->vtable_names.data, profile->vtable_names.size),
        .entries = g_ptr_array_new(),
    };
    g_mutex_lock(&sums->lock);
    g_ptr_array_add(sums->sources, source);
    for (IndexedWalk walk = indexed_walk(profile); indexed_walk_next(&walk);)
        entry_add(entry_for(sums, source, &walk.function), &walk.function, weight);
    g_mutex_unlock(&sums->lock);
    return true;
}

static int compare_entries(const void *a, const void *b) {
    return compare_records(&(*(Entry *const *)a)->record, &(*(Entry *const *)b)->record);
}

static Module *module_of_source(const Source *source, GError **error) {
    ModuleInfo info = {
        .indexed_version = source->version,
        .flags = source->flags,
        .shape.records = source->entries->len,
        .binary_ids = bytes_of(source->binary_ids),
        .vtable_names = bytes_of(source->vtable_names),
    };
    g_autoptr(GString) names = g_string_new(NULL);
    g_autofree FunctionRecord *records = g_new(FunctionRecord, info.shape.records);
    for (uint32_t i = 0; i < info.shape.records; i++) {
        const Entry *entry = source->entries->pdata[i];
        names_append(names, entry->name);
        records[i] = entry->record;
        record_place_last(&records[i], &info.shape);
    }
    info.names = bytes_written(names);
    return module_new(&info, records, error);
}

bool indexed_sums_finish(IndexedSums *sums, GArray *inputs, GError **error) {
    GHashTableIter each;
    gpointer key;
    for (g_hash_table_iter_init(&each, sums->entries); g_hash_table_iter_next(&each, &key, NULL);)
        g_ptr_array_add(((Entry *)key)->source->entries, key);
    for (guint i = 0; i < sums->sources->len; i++) {
        Source *source = sums->sources->pdata[i];
        g_ptr_array_sort(source->entries, compare_entries);
        g_autoptr(Module) module = module_of_source(source, error);
        if (!module) {
            g_prefix_error(error, "%s: ", source->path);
            return false;
        }
        source->sum = counter_sum_new(module);
        for (guint record = 0; record < source->entries->len; record++) {
            const Entry *entry = source->entries->pdata[record];
            counter_sum_add_function(source->sum, record, entry->counters, entry->bitmap,
                                     entry->sites);
        }
        g_array_append_val(inputs, ((ReduceInput){.sum = source->sum, .path = source->path}));
    }
    g_hash_table_remove_all(sums->entries);
    g_clear_pointer(&sums->names, g_string_chunk_free);
    return true;
}
