#include "shared/binary/search.h"

#include "shared/base/order.h"
#include "shared/binary/function_set.h"
#include "shared/os/walk.h"

#include <stdlib.h>

/* Enough to pass over nearly every wrong file without opening it again. */
typedef struct {
    char *build_id;
    uint64_t counters_size;
} Entry;

struct BinaryIndex {
    GTree *entries; /* by path, with links resolved so that each file is there once */
};

static void entry_free(gpointer data) {
    Entry *entry = data;
    g_free(entry->build_id);
    g_free(entry);
}

BinaryIndex *binary_index_new(void) {
    BinaryIndex *index = g_new0(BinaryIndex, 1);
    index->entries = g_tree_new_full(compare_string_keys, NULL, g_free, entry_free);
    return index;
}

void binary_index_free(BinaryIndex *index) {
    if (!index)
        return;
    g_tree_unref(index->entries);
    g_free(index);
}

static void add_binary(BinaryIndex *index, Binary *binary) {
    const BinaryFacts *facts = binary_facts(binary);
    Entry *entry = g_new(Entry, 1);
    entry->build_id = g_strdup(facts->build_id);
    entry->counters_size = binary_section(binary, "__llvm_prf_cnts").size;
    char *real = realpath(facts->path, NULL);
    g_tree_insert(index->entries, real ? real : g_strdup(facts->path), entry);
}

bool binary_index_add(BinaryIndex *index, const char *path, GError **error) {
    if (!g_file_test(path, G_FILE_TEST_IS_DIR)) {
        g_autoptr(Binary) binary = binary_open(path, error);
        if (binary)
            add_binary(index, binary);
        return binary != NULL;
    }
    g_autoptr(GPtrArray) files = g_ptr_array_new_with_free_func(g_free);
    if (!find_files(path, false, files, error))
        return false;
    for (guint i = 0; i < files->len; i++) {
        g_autoptr(Binary) binary = binary_open(files->pdata[i], NULL);
        if (binary && binary_facts(binary)->is_linked && binary_facts(binary)->is_instrumented)
            add_binary(index, binary);
    }
    return true;
}

BinaryIndex *binary_index_of(const char *const *paths, GError **error) {
    g_autoptr(BinaryIndex) index = binary_index_new();
    for (; paths && *paths; paths++)
        if (!binary_index_add(index, *paths, error))
            return NULL;
    return g_steal_pointer(&index);
}

GStrv binary_index_with_build_id(const BinaryIndex *index, const char *build_id) {
    g_autoptr(GStrvBuilder) paths = g_strv_builder_new();
    for (GTreeNode *node = g_tree_node_first(index->entries); node; node = g_tree_node_next(node))
        if (*build_id && g_str_equal(((Entry *)g_tree_node_value(node))->build_id, build_id))
            g_strv_builder_add(paths, g_tree_node_key(node));
    return g_strv_builder_end(paths);
}

static bool has_content(const char *path, const RawProfile *raw) {
    g_autoptr(Binary) binary = binary_open(path, NULL);
    if (!binary || binary_facts(binary)->pointer_size != raw->pointer_size)
        return false;
    if (raw_profile_is_correlated(raw))
        return binary_facts(binary)->correlation != CORRELATION_NONE;
    if (!bytes_equal(binary_section(binary, "__llvm_prf_names").bytes, raw->parts.names))
        return false;
    Reader reader = reader_of(binary_section(binary, "__llvm_prf_data").bytes);
    for (RawWalk walk = {.raw = raw}; raw_walk_next(&walk);) {
        FunctionRecord own = raw_record_read(&reader, raw->version, raw->pointer_size).record;
        if (own.name_hash != walk.record.name_hash ||
            own.function_hash != walk.record.function_hash)
            return false;
    }
    return !reader.failed && reader_left(&reader) == 0;
}

GStrv binary_index_owners(const BinaryIndex *index, const RawProfile *raw) {
    g_autofree char *build_id = binary_ids_first(raw->parts.binary_ids);
    if (*build_id)
        return binary_index_with_build_id(index, build_id);
    uint64_t counters_size = raw->shape.counters * profile_counter_size(raw->flags);
    g_autoptr(GStrvBuilder) paths = g_strv_builder_new();
    for (GTreeNode *node = g_tree_node_first(index->entries); node; node = g_tree_node_next(node))
        if (((Entry *)g_tree_node_value(node))->counters_size == counters_size &&
            has_content(g_tree_node_key(node), raw))
            g_strv_builder_add(paths, g_tree_node_key(node));
    return g_strv_builder_end(paths);
}

static bool has_functions(const char *path, const FunctionSet *functions) {
    g_autoptr(Binary) binary = binary_open(path, NULL);
    return binary && function_set_nests_with(functions, binary);
}

GStrv binary_index_indexed_owners(const BinaryIndex *index, const IndexedProfile *profile) {
    g_autoptr(GHashTable) ids = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Reader list = reader_of(profile->binary_ids);
    for (Bytes id; binary_ids_next(&list, &id);)
        g_hash_table_add(ids, build_id_text(id));
    g_autoptr(FunctionSet) functions = function_set_of(profile);

    g_autoptr(GStrvBuilder) paths = g_strv_builder_new();
    for (GTreeNode *node = g_tree_node_first(index->entries); node; node = g_tree_node_next(node)) {
        const char *build_id = ((Entry *)g_tree_node_value(node))->build_id;
        if (*build_id && g_hash_table_size(ids) > 0
                ? g_hash_table_contains(ids, build_id)
                : has_functions(g_tree_node_key(node), functions))
            g_strv_builder_add(paths, g_tree_node_key(node));
    }
    return g_strv_builder_end(paths);
}
