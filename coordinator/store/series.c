#include "coordinator/store/series.h"

#include "shared/base/json.h"
#include "shared/base/order.h"
#include "shared/base/writer.h"
#include "shared/job/narrowing.h"
#include "shared/job/spec.h"

enum {
    VALUES_SHOWN = 3 /* of one option */
};

/* A list of tests keeps the path of its pipe, such as - or /dev/fd/63. */
static bool is_piped_test_list(const SuiteSpec *suite) {
    for (size_t i = 0; suite->kind == SUITE_KIND__TEST_LIST && i < suite->n_paths; i++)
        if (!g_path_is_absolute(suite->paths[i]) || g_str_equal(suite->paths[i], "/dev/stdin") ||
            g_str_has_prefix(suite->paths[i], "/dev/fd/"))
            return true;
    return false;
}

/* The tests that came through a pipe, sorted, unless the job has a label to be known by. */
static GPtrArray *piped_tests(const JobSpec *spec) {
    const SuiteSpec *suite = spec->suite;
    GPtrArray *tests = g_ptr_array_new();
    if (*spec->label || suite->kind == SUITE_KIND__FOREGROUND)
        return tests;
    for (size_t i = 0; i < suite->n_commands; i++)
        g_ptr_array_add(tests, suite->commands[i]);
    for (size_t i = 0; i < suite->n_tests && is_piped_test_list(suite); i++)
        g_ptr_array_add(tests, suite->tests[i]->name);
    g_ptr_array_sort(tests, compare_string_pointers);
    return tests;
}

static HashText text_of_hash(const GString *content) {
    ContentHash hash = content_hash(bytes_written(content));
    return content_hash_text(&hash);
}

HashText series_id(const JobSpec *spec) {
    json_auto_t *narrowing = job_narrowing_json(spec);
    g_autofree char *options = json_dumps(narrowing, JSON_COMPACT | JSON_SORT_KEYS);
    g_autofree char *title = job_title(spec);
    g_autoptr(GPtrArray) tests = piped_tests(spec);
    g_autoptr(GString) content = g_string_new(NULL);
    write_u64(content, job_suite_key(spec));
    write_string(content, title);
    write_string(content, spec->label);
    write_string(content, spec->suite->configuration);
    write_string(content, options);
    for (guint i = 0; i < tests->len; i++)
        write_string(content, tests->pdata[i]);
    return text_of_hash(content);
}

HashText series_id_of_unknown_jobs(const char *suite) {
    g_autoptr(GString) content = g_string_new(NULL);
    write_u64(content, 0); /* which is no suite's key */
    write_string(content, suite);
    return text_of_hash(content);
}

static void append_option(GString *words, const char *option, const json_t *value) {
    size_t count = json_array_size(value);
    g_string_append_printf(words, " --%s", option);
    if (json_is_string(value))
        g_string_append_printf(words, " %s", json_string_value(value));
    for (size_t i = 0; i < MIN(count, VALUES_SHOWN); i++)
        g_string_append_printf(words, "%s %s", i > 0 ? "," : "",
                               json_string_value(json_array_get(value, i)));
    if (count > VALUES_SHOWN)
        g_string_append_printf(words, " and %zu more", count - VALUES_SHOWN);
}

char *series_variant(const JobSpec *spec) {
    GString *words = g_string_new(NULL);
    g_autoptr(GPtrArray) tests = piped_tests(spec);
    if (tests->len > 0)
        g_string_append(words, tests->pdata[0]);
    if (tests->len > 1)
        g_string_append_printf(words, " and %u more", tests->len - 1);
    if (*spec->suite->configuration)
        g_string_append_printf(words, " (%s)", spec->suite->configuration);
    json_auto_t *narrowing = job_narrowing_json(spec);
    const char *option;
    const json_t *value;
    json_object_foreach(narrowing, option, value) {
        append_option(words, option, value);
    }
    return g_strchug(g_string_free(words, FALSE));
}
