#include "coverage/engine/counts.h"

#include "coverage/engine/name_table.h"
#include "shared/profile/indexed_format.h"

enum {
    WORD = sizeof(uint64_t),
    RAW_WITH_NEW_BITMAPS = 10,
};

typedef struct {
    uint64_t name_hash;
    uint64_t function_hash;
    FunctionCounts counts;
    guint earlier; /* 1 + the place of the record before it with the same name, or 0 */
} Record;

struct CountTable {
    GArray *records;
    NameTable latest; /* 1 + the place of each name's last record */
    GPtrArray *memory;
    bool is_of_one_module;
    bool has_old_bitmaps;
};

static Bytes add_words(Bytes a, Bytes b, size_t width, GPtrArray *owner) {
    if (a.size == 0 || b.size == 0)
        return a.size ? a : b;
    size_t size = MAX(a.size, b.size);
    uint8_t *sum = g_malloc(size);
    g_ptr_array_add(owner, sum);
    Reader readers[] = {reader_of(a), reader_of(b)};
    for (size_t at = 0; at < size; at += width) {
        uint64_t left = reader_number(&readers[0], width);
        uint64_t right = reader_number(&readers[1], width);
        uint64_t both = width == 1 ? left | right : left + MIN(right, UINT64_MAX - left);
        both = GUINT64_TO_LE(both);
        memcpy(sum + at, &both, width);
    }
    return (Bytes){sum, size};
}

FunctionCounts counts_add(FunctionCounts a, FunctionCounts b, GPtrArray *owner) {
    return (FunctionCounts){add_words(a.counters, b.counters, WORD, owner),
                            add_words(a.bitmap, b.bitmap, 1, owner)};
}

static CountTable *table_new(size_t names) {
    CountTable *table = g_new0(CountTable, 1);
    table->records = g_array_sized_new(FALSE, FALSE, sizeof(Record), (guint)names);
    table->latest = name_table_new(names);
    table->memory = g_ptr_array_new_with_free_func(g_free);
    return table;
}

void count_table_free(CountTable *table) {
    if (!table)
        return;
    g_array_unref(table->records);
    name_table_clear(&table->latest);
    g_ptr_array_unref(table->memory);
    g_free(table);
}

static Bytes unless_zero(Bytes bytes) {
    return counts_are_zero(bytes) ? (Bytes){0} : bytes;
}

static void add_record(CountTable *table, const FunctionRecord *function, FunctionCounts counts) {
    Record record = {.name_hash = function->name_hash,
                     .function_hash = function->function_hash,
                     .counts = {unless_zero(counts.counters), unless_zero(counts.bitmap)}};
    g_array_append_val(table->records, record);
}

static CountTable *link_records(CountTable *table) {
    Record *records = (Record *)table->records->data;
    for (guint i = 0; i < table->records->len; i++) {
        if (i + PREFETCH_DISTANCE < table->records->len)
            name_table_prefetch(&table->latest, records[i + PREFETCH_DISTANCE].name_hash);
        NameSlot *slot = name_table_slot(&table->latest, records[i].name_hash);
        records[i].earlier = slot->number;
        *slot = (NameSlot){records[i].name_hash, i + 1};
    }
    return table;
}

/* Up to version 13, an indexed profile spends a word on each byte. */
static Bytes packed_bitmap(CountTable *table, const IndexedFunction *function) {
    size_t size = function->record.bitmap_size;
    if (size == 0 || function->bitmap_stride == 1)
        return (Bytes){function->bitmap.data, size};
    uint8_t *bitmap = g_malloc(size);
    g_ptr_array_add(table->memory, bitmap);
    for (size_t i = 0; i < size; i++)
        bitmap[i] = function->bitmap.data[i * function->bitmap_stride];
    return (Bytes){bitmap, size};
}

CountTable *count_table_of_profile(const IndexedProfile *profile) {
    CountTable *table = table_new(profile->name_count);
    table->has_old_bitmaps = profile->version == INDEXED_WITH_BITMAPS;
    for (IndexedWalk walk = indexed_walk(profile); indexed_walk_next(&walk);)
        add_record(table, &walk.function.record,
                   (FunctionCounts){walk.function.counters, packed_bitmap(table, &walk.function)});
    return link_records(table);
}

CountTable *count_table_of_sum(const CounterSum *sum) {
    G_STATIC_ASSERT(G_BYTE_ORDER == G_LITTLE_ENDIAN);
    const Module *module = counter_sum_module(sum);
    const ModuleInfo *info = module_info(module);
    CountTable *table = table_new(info->shape.records);
    table->is_of_one_module = true;
    table->has_old_bitmaps = info->raw_version ? info->raw_version == RAW_WITH_NEW_BITMAPS - 1
                                               : info->indexed_version == INDEXED_WITH_BITMAPS;
    for (uint32_t i = 0; i < info->shape.records; i++) {
        FunctionRecord record = module_record(module, i);
        FunctionCounts counts = {
            .counters = {(const uint8_t *)(counter_sum_counters(sum) + record.first_counter),
                         (size_t)record.counter_count * WORD}};
        if (record.bitmap_size > 0)
            counts.bitmap =
                (Bytes){counter_sum_bitmap(sum) + record.first_bitmap_byte, record.bitmap_size};
        add_record(table, &record, counts);
    }
    return link_records(table);
}

bool count_table_is_of_one_module(const CountTable *table) {
    return table->is_of_one_module;
}

bool count_table_has_old_bitmaps(const CountTable *table) {
    return table->has_old_bitmaps;
}

void count_table_prefetch(const CountTable *table, uint64_t later, uint64_t sooner) {
    name_table_prefetch(&table->latest, later);
    guint last = name_table_slot(&table->latest, sooner)->number;
    if (last > 0)
        __builtin_prefetch(&g_array_index(table->records, Record, last - 1).counts);
}

bool count_table_has_namesakes(const CountTable *table, uint64_t name_hash) {
    guint last = name_table_slot(&table->latest, name_hash)->number;
    return last > 0 && g_array_index(table->records, Record, last - 1).earlier > 0;
}

bool count_table_find(CountTable *table, uint64_t name_hash, uint64_t function_hash,
                      bool first_only, FunctionCounts *counts) {
    *counts = (FunctionCounts){0};
    guint next = name_table_slot(&table->latest, name_hash)->number;
    bool fits = next == 0;
    while (next > 0) {
        const Record *record = &g_array_index(table->records, Record, next - 1);
        if (record->function_hash == function_hash) {
            fits = true;
            *counts =
                first_only ? record->counts : counts_add(*counts, record->counts, table->memory);
        }
        next = record->earlier;
    }
    return fits;
}
