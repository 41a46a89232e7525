#include "coverage/report/functions.h"

#include "shared/binary/formula.h"
#include "shared/binary/function_set.h"
#include "shared/profile/names.h"

typedef struct {
    const Scope *scope;
    Figures *figures;
    GHashTable *counters;
    GHashTable *names; /* by their hashes */
    GHashTable *files; /* a path of the current mapping -> its FileFigures, or NULL */
    GChecksum *md5;
} Survey;

/* The counters (Bytes, a u64 each) of the profile's functions, by function_key. */
static GHashTable *index_counters(const Subject *subject) {
    GHashTable *counters = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    for (IndexedWalk walk = indexed_walk(&subject->profile); indexed_walk_next(&walk);) {
        const FunctionRecord *record = &walk.function.record;
        g_hash_table_insert(counters, function_key(record->name_hash, record->function_hash),
                            g_memdup2(&walk.function.counters, sizeof(Bytes)));
    }
    return counters;
}

static void note_name(Bytes name, void *context) {
    Survey *survey = context;
    g_hash_table_insert(survey->names, hash_key(name_hash(survey->md5, name)), name_text(name));
}

static FileFigures *file_of(Survey *survey, const char *recorded) {
    void *file;
    if (!g_hash_table_lookup_extended(survey->files, recorded, NULL, &file)) {
        g_autofree char *local = scope_local_path(survey->scope, recorded);
        file = g_tree_lookup(survey->figures->files, local);
        g_hash_table_insert(survey->files, (void *)recorded, file);
    }
    return file;
}

static Share regions_run(const MappedFunction *function, Bytes counters) {
    g_autofree uint64_t *counts = mapped_function_counts(function, counters);
    Share share = {0};
    for (guint i = 0; i < function->regions->len; i++) {
        if (g_array_index(function->regions, Region, i).kind == REGION_CODE) {
            share.count++;
            share.covered += counts[i] != 0;
        }
    }
    return share;
}

static void measure_function(const MappedFunction *function, void *context) {
    Survey *survey = context;
    const char *source = mapped_function_source(function);
    FileFigures *file = source ? file_of(survey, source) : NULL;
    const char *name = g_hash_table_lookup(survey->names, hash_key(function->name_hash));
    if (!file || !name)
        return;
    const Bytes *counters = g_hash_table_lookup(
        survey->counters, function_key(function->name_hash, function->function_hash));
    Share share = regions_run(function, counters ? *counters : (Bytes){0});
    /* A source that does not use an inline function lists a stand-in for it, of one region. */
    const Share *known = g_hash_table_lookup(file->functions, name);
    if (!known || share.covered > known->covered ||
        (share.covered == known->covered && share.count > known->count))
        g_hash_table_insert(file->functions, g_strdup(name), g_memdup2(&share, sizeof share));
}

static bool measure_binary(Survey *survey, Binary *binary, GError **error) {
    g_hash_table_remove_all(survey->files);
    g_autoptr(CoverageMapping) mapping = coverage_mapping_of(binary, error);
    if (mapping &&
        names_each(binary_section(binary, "__llvm_prf_names").bytes, note_name, survey, error) &&
        names_each(binary_section(binary, "__llvm_covnames").bytes, note_name, survey, error) &&
        coverage_mapping_each(mapping, measure_function, survey, error))
        return true;
    g_prefix_error(error, "%s: ", binary_facts(binary)->path);
    return false;
}

bool functions_measure(const Subject *subject, const GPtrArray *binaries, const Scope *scope,
                       Figures *figures, GError **error) {
    g_autoptr(GHashTable) counters = index_counters(subject);
    g_autoptr(GHashTable) names = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GHashTable) files = g_hash_table_new(NULL, NULL);
    g_autoptr(GChecksum) md5 = g_checksum_new(G_CHECKSUM_MD5);
    Survey survey = {scope, figures, counters, names, files, md5};
    for (guint i = 0; i < binaries->len; i++)
        if (!measure_binary(&survey, binaries->pdata[i], error))
            return false;
    return true;
}
