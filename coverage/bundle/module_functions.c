#include "coverage/bundle/module_functions.h"

#include "coverage/engine/parallel.h"
#include "shared/profile/names.h"

#include <stdatomic.h>

enum {
    RECORDS_IN_A_TASK = 2048,
    NAME_BYTES_IN_A_TASK = 1 << 16,
};

/* ---- Decoding ---- */

typedef struct {
    GArray *records;
    ModuleFunction *functions; /* one for each record; without a source if it has no place */
    atomic_bool is_damaged;
} Decoding;

static const Region *first_stretch_of_own_file(const MappedFunction *function) {
    uint32_t own_file = mapped_function_own_file(function);
    for (guint i = 0; i < function->regions->len; i++) {
        const Region *region = &g_array_index(function->regions, Region, i);
        if (region->file == own_file && region->kind <= REGION_GAP)
            return region;
    }
    return NULL;
}

static void decode_some(size_t task, void *context) {
    Decoding *decoding = context;
    g_auto(MappedFunction) mapped = mapped_function_new();
    size_t end = MIN((task + 1) * RECORDS_IN_A_TASK, decoding->records->len);
    for (size_t i = task * RECORDS_IN_A_TASK; i < end; i++) {
        const MappingRecord *record = &g_array_index(decoding->records, MappingRecord, i);
        if (!mapping_record_decode(record, &mapped)) {
            decoding->is_damaged = true;
            return;
        }
        const Region *first = first_stretch_of_own_file(&mapped);
        decoding->functions[i] = (ModuleFunction){
            .record = *record,
            .source = first ? mapped.files->pdata[first->file] : NULL,
            .is_stand_in = record->function_hash == 0 && first && first->kind == REGION_CODE &&
                           first->count.kind == TERM_ZERO};
    }
}

GArray *module_functions_of(const CoverageMapping *mapping, GError **error) {
    g_autoptr(GArray) records = coverage_mapping_records(mapping, error);
    if (!records)
        return NULL;
    g_autoptr(GArray) functions = g_array_new(FALSE, FALSE, sizeof(ModuleFunction));
    ModuleFunction *all = (ModuleFunction *)g_array_set_size(functions, records->len)->data;
    Decoding decoding = {records, all, false};
    parallel_for((records->len + RECORDS_IN_A_TASK - 1) / RECORDS_IN_A_TASK, decode_some,
                 &decoding);
    if (decoding.is_damaged) {
        profile_fail(error, PROFILE_INCONSISTENT,
                     "its coverage mapping is damaged (in the regions of a function)");
        return NULL;
    }
    g_autoptr(GHashTable) places = g_hash_table_new(NULL, NULL); /* name hash -> 1 + place */
    guint kept = 0;
    for (guint i = 0; i < records->len; i++) {
        if (!all[i].source)
            continue;
        gpointer name = hash_key(all[i].record.name_hash);
        guint place = GPOINTER_TO_UINT(g_hash_table_lookup(places, name));
        if (place == 0) {
            all[kept++] = all[i];
            g_hash_table_insert(places, name, GUINT_TO_POINTER(kept));
        } else if (all[place - 1].is_stand_in && !all[i].is_stand_in) {
            all[place - 1] = all[i];
        }
    }
    return g_array_set_size(g_steal_pointer(&functions), kept);
}

/* ---- Naming ---- */

typedef struct {
    ModuleFunction *functions;
    GHashTable *wanted;     /* name hash -> 1 + the function's place */
    atomic_uint *sightings; /* of each function's name */
    bool all;
    GArray *pieces; /* of Bytes: whole chunks of the tables, one for each task */
    GStringChunk **strings;
    GError **errors;
} Naming;

typedef struct {
    const Naming *naming;
    GChecksum *md5;
    GStringChunk *strings;
} NamingTask;

static void note_name(Bytes name, void *context) {
    NamingTask *task = context;
    const Naming *naming = task->naming;
    if (!naming->all && !memchr(name.data, ':', name.size)) /* it is not static */
        return;
    guint place =
        GPOINTER_TO_UINT(g_hash_table_lookup(naming->wanted, hash_key(name_hash(task->md5, name))));
    if (place > 0 && atomic_fetch_add(&naming->sightings[place - 1], 1) == 0)
        naming->functions[place - 1].name =
            g_string_chunk_insert_len(task->strings, (const char *)name.data, (gssize)name.size);
}

static void name_some(size_t number, void *context) {
    Naming *naming = context;
    g_autoptr(GChecksum) md5 = g_checksum_new(G_CHECKSUM_MD5);
    naming->strings[number] = g_string_chunk_new(1 << 15);
    names_each(g_array_index(naming->pieces, Bytes, number), note_name,
               &(NamingTask){naming, md5, naming->strings[number]}, &naming->errors[number]);
}

/* Damage ends up in the last piece, where names_each finds it. */
static void cut_between_chunks(Bytes table, GArray *pieces) {
    for (Reader reader = reader_of(table); reader_left(&reader) > 0;) {
        size_t start = reader.offset;
        while (reader_left(&reader) > 0 && reader.offset - start < NAME_BYTES_IN_A_TASK) {
            uint64_t plain_size = reader_uleb(&reader);
            uint64_t packed_size = reader_uleb(&reader);
            reader_take(&reader, packed_size ? packed_size : plain_size);
            reader_skip_zeros(&reader);
        }
        g_array_append_vals(pieces, &(Bytes){table.data + start, reader.offset - start}, 1);
    }
}

bool module_functions_name(GArray *functions, const CoverageMapping *mapping, const Bytes *tables,
                           size_t table_count, bool all, GPtrArray *owner, GError **error) {
    ModuleFunction *each = (ModuleFunction *)functions->data;
    g_autoptr(GHashTable) wanted = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < functions->len; i++)
        if (all || coverage_mapping_has_namesake_unit(mapping, each[i].source))
            g_hash_table_insert(wanted, hash_key(each[i].record.name_hash),
                                GUINT_TO_POINTER(i + 1));
    g_autoptr(GArray) pieces = g_array_new(FALSE, FALSE, sizeof(Bytes));
    for (size_t i = 0; i < table_count && g_hash_table_size(wanted) > 0; i++)
        cut_between_chunks(tables[i], pieces);

    g_autofree atomic_uint *sightings = g_new0(atomic_uint, functions->len);
    g_autofree GStringChunk **strings = g_new(GStringChunk *, pieces->len);
    g_autofree GError **errors = g_new0(GError *, pieces->len);
    parallel_for(pieces->len, name_some,
                 &(Naming){each, wanted, sightings, all, pieces, strings, errors});
    for (guint i = 0; i < pieces->len; i++)
        g_ptr_array_add(owner, strings[i]);
    for (guint i = 0; i < functions->len; i++)
        each[i].has_namesake = sightings[i] > 1 && strchr(each[i].name, ':') &&
                               coverage_mapping_has_namesake_unit(mapping, each[i].source);
    return propagate_first_error(errors, pieces->len, error);
}
