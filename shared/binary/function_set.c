#include "shared/binary/function_set.h"

#include "shared/profile/raw_profile.h"

struct FunctionSet {
    GHashTable *names;    /* hashes */
    GHashTable *versions; /* function keys */
};

FunctionSet *function_set_of(const IndexedProfile *profile) {
    FunctionSet *set = g_new(FunctionSet, 1);
    *set = (FunctionSet){g_hash_table_new(NULL, NULL), g_hash_table_new(NULL, NULL)};
    for (IndexedWalk walk = indexed_walk(profile); indexed_walk_next(&walk);) {
        const FunctionRecord *record = &walk.function.record;
        g_hash_table_add(set->names, hash_key(record->name_hash));
        g_hash_table_add(set->versions, function_key(record->name_hash, record->function_hash));
    }
    return set;
}

void function_set_free(FunctionSet *set) {
    if (!set)
        return;
    g_hash_table_unref(set->names);
    g_hash_table_unref(set->versions);
    g_free(set);
}

/* How a binary's records stand to the set. */
typedef struct {
    guint shared;
    bool has_others;
    bool clashes;
} Overlap;

static Overlap overlap_with(const FunctionSet *set, Binary *binary) {
    Overlap overlap = {0};
    g_autoptr(GHashTable) shared = g_hash_table_new(NULL, NULL);
    unsigned version = binary_raw_version(binary, NULL);
    Reader reader = reader_of(binary_section(binary, "__llvm_prf_data").bytes);
    while (reader_left(&reader) > 0) {
        FunctionRecord own =
            raw_record_read(&reader, version, binary_facts(binary)->pointer_size).record;
        gpointer key = function_key(own.name_hash, own.function_hash);
        if (g_hash_table_contains(set->versions, key)) {
            overlap.shared += g_hash_table_add(shared, key);
        } else {
            overlap.has_others = true;
            overlap.clashes |= g_hash_table_contains(set->names, hash_key(own.name_hash));
        }
    }
    return overlap;
}

bool function_set_nests_with(const FunctionSet *set, Binary *binary) {
    Overlap overlap = overlap_with(set, binary);
    return overlap.shared > 0 &&
           (!overlap.has_others || overlap.shared == g_hash_table_size(set->versions));
}

bool function_set_clashes_with(const FunctionSet *set, Binary *binary) {
    return overlap_with(set, binary).clashes;
}
