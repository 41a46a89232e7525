#include "shared/job/narrowing.h"

#include "shared/base/json.h"
#include "shared/base/order.h"

static void add_text(json_t *options, const char *option, const char *value) {
    if (*value)
        json_object_set_new(options, option, json_text(value));
}

static void add_sorted(json_t *options, const char *option, GPtrArray *values) {
    g_ptr_array_sort(values, compare_string_pointers);
    json_t *list = json_array();
    for (guint i = 0; i < values->len; i++)
        if (i == 0 || !g_str_equal(values->pdata[i], values->pdata[i - 1]))
            json_array_append_new(list, json_text(values->pdata[i]));
    json_object_set_new(options, option, list);
}

static GPtrArray *array_of(char *const *values, size_t count) {
    GPtrArray *array = g_ptr_array_new();
    for (size_t i = 0; i < count; i++)
        g_ptr_array_add(array, values[i]);
    return array;
}

static void add_list(json_t *options, const char *option, char *const *values, size_t count) {
    g_autoptr(GPtrArray) array = array_of(values, count);
    if (count > 0)
        add_sorted(options, option, array);
}

static void add_selection(json_t *options, const Selection *chosen) {
    add_text(options, "filter", chosen->filter);
    add_text(options, "filter-out", chosen->filter_out);
    if (chosen->by_name) {
        g_autoptr(GPtrArray) names = array_of(chosen->names, chosen->n_names);
        add_sorted(options, chosen->rerun ? "rerun-failed" : "tests-from", names);
    }
    if (chosen->shards > 1)
        json_object_set_new(options, "shard", json_sprintf("%u/%u", chosen->shard, chosen->shards));
}

/* They travel as ctest's own arguments. */
static void add_ctest_labels(json_t *options, const char *option, const SuiteSpec *suite,
                             const char *flag) {
    g_autoptr(GPtrArray) labels = g_ptr_array_new();
    for (size_t i = 0; suite->kind == SUITE_KIND__CTEST && i + 1 < suite->n_params; i++)
        if (g_str_equal(suite->params[i], flag))
            g_ptr_array_add(labels, suite->params[++i]);
    if (labels->len > 0)
        add_sorted(options, option, labels);
}

/* A cargo suite leaves out its dependencies' sources without being asked. */
static bool counts_usual_sources(const JobSpec *spec) {
    bool same = spec->capture->n_only_sources == spec->suite->n_own_sources;
    for (size_t i = 0; same && i < spec->suite->n_own_sources; i++)
        same = g_str_equal(spec->capture->only_sources[i], spec->suite->own_sources[i]);
    return same;
}

json_t *job_narrowing_json(const JobSpec *spec) {
    const CaptureSpec *capture = spec->capture;
    json_t *options = json_object();
    add_selection(options, spec->selection);
    add_ctest_labels(options, "ctest-label", spec->suite, "-L");
    add_ctest_labels(options, "ctest-exclude-label", spec->suite, "-LE");
    add_list(options, "module", capture->modules, capture->n_modules);
    add_list(options, "exclude-module", capture->exclude_modules, capture->n_exclude_modules);
    if (!counts_usual_sources(spec))
        add_list(options, "only-source", capture->only_sources, capture->n_only_sources);
    return options;
}
