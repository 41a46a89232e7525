#include "shared/binary/sources.h"

#include "shared/binary/coverage_mapping.h"
#include "shared/tree/paths.h"

#include <stdlib.h>

typedef struct {
    GPtrArray *folders;   /* each as it was given, and as the file system resolves it */
    GHashTable *verdicts; /* one of the mapping's paths -> whether it is under one of them */
    GArray *name_hashes;
} Selection;

/* A relative path, as -fcoverage-compilation-dir leaves, is taken from the working folder, as
 * llvm-cov does. */
static bool is_selected(const char *path, const GPtrArray *folders) {
    g_autofree char *absolute = g_canonicalize_filename(path, NULL);
    g_autofree char *real = realpath(path, NULL);
    return path_is_within_any(absolute, folders) || (real && path_is_within_any(real, folders));
}

static void select_function(const MappedFunction *function, void *context) {
    Selection *selection = context;
    const char *path = mapped_function_source(function);
    if (!path)
        return;
    gpointer selected;
    if (!g_hash_table_lookup_extended(selection->verdicts, path, NULL, &selected)) {
        selected = GINT_TO_POINTER(is_selected(path, selection->folders));
        g_hash_table_insert(selection->verdicts, (char *)path, selected);
    }
    if (selected)
        g_array_append_val(selection->name_hashes, function->name_hash);
}

GArray *binary_functions_under(Binary *binary, const char *const *folders, GError **error) {
    g_autoptr(GPtrArray) spellings = g_ptr_array_new_with_free_func(g_free);
    for (; *folders; folders++) {
        g_ptr_array_add(spellings, g_canonicalize_filename(*folders, NULL));
        char *real = realpath(*folders, NULL);
        if (real)
            g_ptr_array_add(spellings, real);
    }
    g_autoptr(GHashTable) verdicts = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) name_hashes = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    Selection selection = {spellings, verdicts, name_hashes};
    g_autoptr(CoverageMapping) mapping = coverage_mapping_of(binary, error);
    if (!mapping || !coverage_mapping_each(mapping, select_function, &selection, error)) {
        g_prefix_error(error, "%s: ", binary_facts(binary)->path);
        return NULL;
    }
    g_array_sort(name_hashes, compare_u64);
    return g_steal_pointer(&name_hashes);
}
