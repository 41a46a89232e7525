#include "coverage/report/functions.h"

#include "coverage/engine/parallel.h"
#include "shared/profile/names.h"

typedef struct {
    const Bundle *bundle;
    GPtrArray *files;
    GError **errors;
} Survey;

static void measure_file(size_t number, void *context) {
    Survey *survey = context;
    FileFigures *figures = survey->files->pdata[number];
    const BundleFile *file = bundle_find_file(survey->bundle, figures->path);
    g_autoptr(SourceCoverage) coverage =
        file ? bundle_coverage(survey->bundle, file, SOURCE_TOTALS, &survey->errors[number]) : NULL;
    for (guint i = 0; coverage && i < coverage->functions->len; i++) {
        const SourceFunction *function = &g_array_index(coverage->functions, SourceFunction, i);
        char *name = name_text(bytes_of_text(function->name));
        /* Two builds may define one name at different places. */
        const Share *known = g_hash_table_lookup(figures->functions, name);
        Share share = function->shares.of[MEASURE_REGIONS];
        if (known)
            share = (Share){share.covered + known->covered, share.count + known->count};
        g_hash_table_insert(figures->functions, name, g_memdup2(&share, sizeof share));
    }
}

bool functions_measure(const Bundle *bundle, Figures *figures, GError **error) {
    g_autoptr(GPtrArray) files = figures_list(figures);
    g_autofree GError **errors = g_new0(GError *, files->len);
    parallel_for(files->len, measure_file, &(Survey){bundle, files, errors});
    return propagate_first_error(errors, files->len, error);
}
