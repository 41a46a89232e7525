#include "coverage/bundle/module_functions.h"

#include "coverage/engine/parallel.h"
#include "shared/base/hash.h"
#include "shared/profile/names.h"

#include <stdatomic.h>

enum {
    NAME_BYTES_IN_A_TASK = 1 << 18,
    NAMES_AT_ONCE = 32,
    NAME_END = 1, /* as in names.h */
};

void module_functions_clear(ModuleFunctions *functions) {
    g_clear_pointer(&functions->list, g_array_unref);
    name_table_clear(&functions->places);
}

static bool is_stand_in(const MappingRecord *record, MappedFunction *scratch) {
    if (record->function_hash != 0 || !mapping_record_decode(record, scratch) ||
        scratch->regions->len == 0)
        return false;
    const Region *first = &g_array_index(scratch->regions, Region, 0);
    return first->kind == REGION_CODE && first->count.kind == TERM_ZERO;
}

static const char *source_of(const MappingRecord *record, MappedFunction *scratch) {
    return mapping_record_read_files(record, scratch) && scratch->files->len > 0
               ? scratch->files->pdata[0]
               : NULL;
}

bool module_functions_read(ModuleFunctions *functions, const CoverageMapping *mapping,
                           GError **error) {
    g_autoptr(GArray) records = coverage_mapping_records(mapping, error);
    if (!records)
        return false;
    GArray *list = g_array_sized_new(FALSE, FALSE, sizeof(ModuleFunction), records->len);
    *functions = (ModuleFunctions){list, name_table_new(records->len)};
    g_auto(MappedFunction) scratch = mapped_function_new();
    for (guint i = 0; i < records->len; i++) {
        const MappingRecord *record = &g_array_index(records, MappingRecord, i);
        if (i + PREFETCH_DISTANCE < records->len) {
            name_table_prefetch(&functions->places, record[PREFETCH_DISTANCE].name_hash);
            __builtin_prefetch(record[PREFETCH_DISTANCE].encoded.data);
        }
        ModuleFunction function = {.record = *record, .is_stand_in = is_stand_in(record, &scratch)};
        NameSlot *slot = name_table_slot(&functions->places, record->name_hash);
        if (slot->number == 0) {
            g_array_append_val(list, function);
            *slot = (NameSlot){record->name_hash, list->len};
            continue;
        }
        ModuleFunction *first = &g_array_index(list, ModuleFunction, slot->number - 1);
        first->has_namesake |= source_of(record, &scratch) != source_of(&first->record, &scratch);
        function.has_namesake = first->has_namesake;
        if (first->is_stand_in && !function.is_stand_in)
            *first = function;
    }
    return true;
}

/* ---- Naming ---- */

/* Each unit lists all the inline functions that it saw, so the tables hold a name many times
 * over. `recent` has quick hashes of names that were met, which spares most of them the MD5. */
typedef struct {
    const ModuleFunctions *functions;
    _Atomic uint64_t *recent;
    size_t recent_mask;
    GArray *pieces; /* of Bytes: whole chunks of the tables, one for each task */
    GStringChunk **strings;
    GError **errors;
} Naming;

typedef struct {
    const Naming *naming;
    GChecksum *md5;
    GStringChunk *strings;
} NamingTask;

static void name_function(const NamingTask *task, Bytes name, uint64_t hash) {
    const ModuleFunctions *functions = task->naming->functions;
    uint32_t number = name_table_slot(&functions->places, hash)->number;
    const char **kept =
        number ? &g_array_index(functions->list, ModuleFunction, number - 1).name : NULL;
    if (kept && !g_atomic_pointer_get(kept))
        g_atomic_pointer_set(kept, g_string_chunk_insert_len(task->strings, (const char *)name.data,
                                                             (gssize)name.size));
}

/* Takes some names off the front. Each step is done for all of them before the next, so that they
 * wait for memory together. */
static void note_names(const NamingTask *task, Reader *joined) {
    const Naming *naming = task->naming;
    Bytes names[NAMES_AT_ONCE];
    uint64_t hashes[NAMES_AT_ONCE];
    size_t count = 0;
    for (; count < NAMES_AT_ONCE && reader_left(joined) > 0; count++) {
        const uint8_t *start = joined->bytes.data + joined->offset;
        const uint8_t *end = memchr(start, NAME_END, reader_left(joined));
        names[count] = reader_take(joined, end ? (size_t)(end - start) : reader_left(joined));
        reader_take(joined, end != NULL);
        ContentHash quick = content_hash(names[count]);
        memcpy(&hashes[count], quick.bytes, sizeof *hashes);
        __builtin_prefetch(&naming->recent[hashes[count] & naming->recent_mask]);
    }
    size_t fresh = 0;
    for (size_t i = 0; i < count; i++) {
        _Atomic uint64_t *slot = &naming->recent[hashes[i] & naming->recent_mask];
        if (names[i].size == 0 || atomic_load_explicit(slot, memory_order_relaxed) == hashes[i])
            continue;
        atomic_store_explicit(slot, hashes[i], memory_order_relaxed);
        names[fresh] = names[i];
        hashes[fresh] = name_hash(task->md5, names[i]);
        name_table_prefetch(&naming->functions->places, hashes[fresh++]);
    }
    for (size_t i = 0; i < fresh; i++)
        name_function(task, names[i], hashes[i]);
}

typedef struct {
    Bytes stored;
    uint64_t plain_size;
    bool is_packed;
} Chunk;

static Chunk read_chunk(Reader *reader) {
    reader_skip_zeros(reader);
    if (reader_left(reader) == 0)
        return (Chunk){0};
    uint64_t plain_size = reader_uleb(reader);
    uint64_t packed_size = reader_uleb(reader);
    return (Chunk){reader_take(reader, packed_size ? packed_size : plain_size), plain_size,
                   packed_size > 0};
}

static void name_some(size_t number, void *context) {
    Naming *naming = context;
    g_autoptr(GChecksum) md5 = g_checksum_new(G_CHECKSUM_MD5);
    naming->strings[number] = g_string_chunk_new(1 << 15);
    NamingTask task = {naming, md5, naming->strings[number]};
    Reader reader = reader_of(g_array_index(naming->pieces, Bytes, number));
    while (reader_left(&reader) > 0) {
        Chunk chunk = read_chunk(&reader);
        g_autofree uint8_t *plain =
            chunk.is_packed ? inflate_exactly(chunk.stored, chunk.plain_size) : NULL;
        if (chunk.is_packed && !plain)
            reader_fail(&reader);
        Reader joined = reader_of(plain ? (Bytes){plain, chunk.plain_size} : chunk.stored);
        while (!reader.failed && reader_left(&joined) > 0)
            note_names(&task, &joined);
    }
    if (reader.failed)
        profile_fail(&naming->errors[number], PROFILE_INCONSISTENT,
                     "its function names are damaged");
}

/* Damage ends up in the last piece, where name_some finds it. */
static void cut_between_chunks(Bytes table, GArray *pieces) {
    for (Reader reader = reader_of(table); reader_left(&reader) > 0;) {
        size_t start = reader.offset;
        while (reader_left(&reader) > 0 && reader.offset - start < NAME_BYTES_IN_A_TASK)
            read_chunk(&reader);
        g_array_append_vals(pieces, &(Bytes){table.data + start, reader.offset - start}, 1);
    }
}

bool module_functions_name(ModuleFunctions *functions, const Bytes *tables, size_t table_count,
                           GPtrArray *owner, GError **error) {
    g_autoptr(GArray) pieces = g_array_new(FALSE, FALSE, sizeof(Bytes));
    for (size_t i = 0; i < table_count; i++)
        cut_between_chunks(tables[i], pieces);
    size_t recent_count = (size_t)2 << functions->places.bits;
    g_autofree _Atomic uint64_t *recent = g_new0(_Atomic uint64_t, recent_count);
    g_autofree GStringChunk **strings = g_new(GStringChunk *, pieces->len);
    g_autofree GError **errors = g_new0(GError *, pieces->len);
    parallel_for(pieces->len, name_some,
                 &(Naming){functions, recent, recent_count - 1, pieces, strings, errors});
    for (guint i = 0; i < pieces->len; i++)
        g_ptr_array_add(owner, strings[i]);
    return propagate_first_error(errors, pieces->len, error);
}
