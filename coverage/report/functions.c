#include "coverage/report/functions.h"

#include "coverage/report/file_detail.h"
#include "coverage/report/places.h"
#include "shared/profile/names.h"

static bool measure_file(FileFigures *file, size_t number G_GNUC_UNUSED, void *figures,
                         GError **error) {
    g_hash_table_remove_all(file->functions);
    g_autoptr(SourceCoverage) coverage = file_coverage(figures, file, SOURCE_TOTALS, error);
    for (guint i = 0; coverage && i < coverage->functions->len; i++) {
        const SourceFunction *function = &g_array_index(coverage->functions, SourceFunction, i);
        char *name = name_text(bytes_of_text(function->name));
        /* Two builds may define one name at different places. */
        const Share *known = g_hash_table_lookup(file->functions, name);
        Share share = function->shares.of[MEASURE_REGIONS];
        if (known)
            share = (Share){share.covered + known->covered, share.count + known->count};
        g_hash_table_insert(file->functions, name, g_memdup2(&share, sizeof share));
    }
    return coverage != NULL;
}

bool functions_measure(const Figures *figures, const GPtrArray *files, GError **error) {
    return !figures->bundle || files_visit(files, measure_file, (void *)figures, error);
}

typedef struct {
    const Figures *figures;
    GArray *found;
    GMutex lock;
} Survey;

static bool survey_file(FileFigures *file, size_t number G_GNUC_UNUSED, void *context,
                        GError **error) {
    Survey *survey = context;
    Share share = file->shares.of[MEASURE_FUNCTIONS];
    if (file->is_generated || share.covered == share.count)
        return true;
    g_autoptr(SourceCoverage) coverage = file_coverage(survey->figures, file, SOURCE_TOTALS, error);
    if (!coverage)
        return false;
    g_autoptr(GArray) found = places_new();
    const SourceFunction *all = (const SourceFunction *)coverage->functions->data;
    for (guint first = 0, end = 0; first < coverage->functions->len; first = end) {
        uint64_t lines = 0;
        bool ran = false;
        for (; end < coverage->functions->len && functions_are_instances(&all[first], &all[end]);
             end++) {
            lines = MAX(lines, all[end].shares.of[MEASURE_LINES].count);
            ran |= all[end].calls > 0;
        }
        if (ran)
            continue;
        Place *place = places_add(found, file->path, coverage, all[first].extent);
        place->column = 0;
        place->lines = (uint32_t)lines;
    }
    g_mutex_lock(&survey->lock);
    places_take(survey->found, found);
    g_mutex_unlock(&survey->lock);
    return true;
}

GArray *functions_never_run(const Figures *figures, GError **error) {
    g_autoptr(GPtrArray) files = figures_list(figures);
    g_autoptr(GArray) found = places_new();
    Survey survey = {.figures = figures, .found = found};
    g_mutex_init(&survey.lock);
    bool sound = files_visit(files, survey_file, &survey, error);
    g_mutex_clear(&survey.lock);
    places_sort_by_size(found);
    return sound ? g_steal_pointer(&found) : NULL;
}
