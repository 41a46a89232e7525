#include "shared/binary/sources.h"

#include "shared/binary/coverage_mapping.h"
#include "shared/os/paths.h"

typedef struct {
    const char *const *folders;
    GHashTable *verdicts; /* one of the mapping's paths -> whether it is under one of them */
    GArray *name_hashes;
} SourceFilter;

static void select_function(const MappedFunction *function, void *context) {
    SourceFilter *filter = context;
    const char *path = mapped_function_source(function);
    if (!path)
        return;
    gpointer selected;
    if (!g_hash_table_lookup_extended(filter->verdicts, path, NULL, &selected)) {
        /* A relative path starts from the working folder, as it does for llvm-cov. */
        selected = GINT_TO_POINTER(path_lies_in_any(path, filter->folders));
        g_hash_table_insert(filter->verdicts, (char *)path, selected);
    }
    if (selected)
        g_array_append_val(filter->name_hashes, function->name_hash);
}

GArray *binary_functions_under(Binary *binary, const char *const *folders, GError **error) {
    g_autoptr(GHashTable) verdicts = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) name_hashes = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    SourceFilter filter = {folders, verdicts, name_hashes};
    g_autoptr(CoverageMapping) mapping = coverage_mapping_of(binary, error);
    if (!mapping || !coverage_mapping_each(mapping, select_function, &filter, error)) {
        g_prefix_error(error, "%s: ", binary_facts(binary)->path);
        return NULL;
    }
    g_array_sort(name_hashes, compare_u64);
    return g_steal_pointer(&name_hashes);
}
