#include "coverage/bundle/module_functions.h"

#include "coverage/engine/parallel.h"
#include "shared/os/cpus.h"
#include "shared/profile/names.h"

enum {
    SMALLEST_PIECE = 1 << 18 /* bytes of packed names */
};

void module_functions_free(ModuleFunctions *functions) {
    if (!functions)
        return;
    coverage_mapping_free(functions->mapping);
    g_clear_pointer(&functions->records, g_array_unref);
    g_free(functions->traits);
    g_free(functions->names);
    name_table_clear(&functions->places);
    g_free(functions);
}

static const char *source_of(const MappingRecord *record, MappedFunction *scratch) {
    return mapping_record_read_files(record, scratch) && scratch->files->len > 0
               ? scratch->files->pdata[0]
               : NULL;
}

static void keep_one_of_each_name(ModuleFunctions *functions) {
    MappingRecord *records = (MappingRecord *)functions->records->data;
    guint count = functions->records->len;
    functions->places = name_table_new(count);
    functions->traits = g_new(FunctionTraits, count);
    g_auto(MappedFunction) scratch = mapped_function_new();
    guint kept = 0;
    for (guint i = 0; i < count; i++) {
        const MappingRecord *record = &records[i];
        if (i + PREFETCH_DISTANCE < count) {
            name_table_prefetch(&functions->places, record[PREFETCH_DISTANCE].name_hash);
            __builtin_prefetch(record[PREFETCH_DISTANCE].encoded.data);
        }
        bool is_stand_in = mapping_record_is_stand_in(record);
        NameSlot *slot = name_table_slot(&functions->places, record->name_hash);
        if (slot->number == 0) {
            functions->traits[kept] = (FunctionTraits){.is_stand_in = is_stand_in};
            records[kept++] = *record;
            *slot = (NameSlot){record->name_hash, kept};
            continue;
        }
        MappingRecord *first = &records[slot->number - 1];
        FunctionTraits *traits = &functions->traits[slot->number - 1];
        traits->has_namesake |= source_of(record, &scratch) != source_of(first, &scratch);
        if (traits->is_stand_in && !is_stand_in) {
            *first = *record;
            traits->is_stand_in = false;
        }
    }
    g_array_set_size(functions->records, kept);
}

ModuleFunctions *module_functions_new(Bytes file_lists, Bytes functions, GError **error) {
    g_autoptr(ModuleFunctions) read = g_new0(ModuleFunctions, 1);
    read->mapping = coverage_mapping_new(file_lists, functions, error);
    read->records = read->mapping ? coverage_mapping_records(read->mapping, error) : NULL;
    if (!read->records)
        return NULL;
    keep_one_of_each_name(read);
    return g_steal_pointer(&read);
}

/* ---- Naming ---- */

/* Whole chunks of a name table. */
typedef struct {
    const ModuleFunctions *functions;
    Bytes packed;
    GStringChunk *strings;
} Piece;

typedef struct {
    GArray *pieces;
    GError **errors;
} Naming;

/* NULL if no function has this name. */
static const char **place_for_name(const ModuleFunctions *functions, uint64_t hash) {
    uint32_t number = name_table_slot(&functions->places, hash)->number;
    return number ? &functions->names[number - 1] : NULL;
}

static void borrow_name(Bytes name, uint64_t hash, void *functions) {
    const char **place = place_for_name(functions, hash);
    if (place)
        *place = (const char *)name.data;
}

static void copy_name(Bytes name, uint64_t hash, void *context) {
    const Piece *piece = context;
    const char **place = place_for_name(piece->functions, hash);
    if (place && !g_atomic_pointer_get(place))
        g_atomic_pointer_set(
            place,
            g_string_chunk_insert_len(piece->strings, (const char *)name.data, (gssize)name.size));
}

static void name_from_piece(size_t number, void *context) {
    const Naming *naming = context;
    Piece *piece = &g_array_index(naming->pieces, Piece, number);
    if (!distinct_names_each(piece->packed, copy_name, piece, NULL))
        profile_fail(&naming->errors[number], PROFILE_INCONSISTENT,
                     "its function names are damaged");
}

/* Each piece hashes the names of the common headers again, so there is only one for each CPU. */
static void cut_into_pieces(const ModuleFunctions *functions, Bytes table, GArray *pieces) {
    size_t size = MAX(table.size / usable_cpus(), SMALLEST_PIECE);
    for (Reader reader = reader_of(table); reader_left(&reader) > 0;) {
        Piece piece = {functions, names_take_chunks(&reader, size), g_string_chunk_new(1 << 15)};
        g_array_append_val(pieces, piece);
    }
}

bool module_functions_name(ModuleFunctions *functions, Module *module, const Bytes *tables,
                           size_t table_count, GPtrArray *owner, GError **error) {
    functions->names = g_new0(const char *, functions->records->len);
    if (module && !module_each_name(module, borrow_name, functions, error))
        return false;
    g_autoptr(GArray) pieces = g_array_new(FALSE, FALSE, sizeof(Piece));
    for (size_t i = 0; i < table_count; i++)
        cut_into_pieces(functions, tables[i], pieces);
    g_autofree GError **errors = g_new0(GError *, pieces->len);
    parallel_for(pieces->len, name_from_piece, &(Naming){pieces, errors});
    for (guint i = 0; i < pieces->len; i++)
        g_ptr_array_add(owner, g_array_index(pieces, Piece, i).strings);
    return propagate_first_error(errors, pieces->len, error);
}
