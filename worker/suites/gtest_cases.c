#include "worker/suites/gtest_cases.h"

#include "shared/base/json.h"

#include <string.h>

/* googletest writes each byte of a text as one character. Whether it escapes the bytes above 127
 * depends on the processor. */
json_t *gtest_report_parse(const char *text) {
    g_autofree char *utf8 = g_convert(text, -1, "UTF-8", "ISO-8859-1", NULL, NULL, NULL);
    return utf8 ? json_loads(utf8, JSON_ALLOW_NUL, NULL) : NULL;
}

static char *full_name(const json_t *group, const json_t *test) {
    g_autofree char *name =
        g_strconcat(json_text_at(group, "name"), ".", json_text_at(test, "name"), NULL);
    char *bytes = g_convert(name, -1, "ISO-8859-1", "UTF-8", NULL, NULL, NULL);
    return bytes ? bytes : g_steal_pointer(&name);
}

static void case_clear(void *data) {
    GtestCase *test = data;
    g_free(test->name);
    g_free(test->filter);
}

static bool matches(const char *filter, const char *name) {
    for (; *filter && *name; filter++, name++)
        if (*filter != '?' && *filter != *name)
            return false;
    return *filter == *name;
}

static bool is_disabled(const char *name) {
    return g_str_has_prefix(name, "DISABLED_") || strstr(name, "/DISABLED_") ||
           strstr(name, ".DISABLED_");
}

/* googletest deals the cases that it would run to the shards in turn. */
static void find_shard(const GArray *cases, GtestCase *test) {
    test->shards = 0;
    for (guint i = 0; i < cases->len; i++) {
        const GtestCase *other = &g_array_index(cases, GtestCase, i);
        if (other == test)
            test->shard = test->shards;
        test->shards += matches(test->filter, other->name) && !is_disabled(other->name);
    }
}

GArray *gtest_cases_parse(const char *listing, GError **error) {
    json_auto_t *report = gtest_report_parse(listing);
    const json_t *groups = json_object_get(report, "testsuites");
    if (!json_is_array(groups)) {
        fail(error, ERROR_INVALID, "its listing is not googletest's JSON");
        return NULL;
    }
    GArray *cases = g_array_new(FALSE, FALSE, sizeof(GtestCase));
    g_array_set_clear_func(cases, case_clear);
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) repeated = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < json_array_size(groups); i++) {
        const json_t *group = json_array_get(groups, i);
        const json_t *tests = json_object_get(group, "testsuite");
        for (size_t k = 0; k < json_array_size(tests); k++) {
            GtestCase test = {.name = full_name(group, json_array_get(tests, k)), .shards = 1};
            test.filter = g_strdelimit(g_strdup(test.name), ":-*", '?');
            g_array_append_val(cases, test);
            if (!g_hash_table_add(names, test.name))
                g_hash_table_add(repeated, test.name);
        }
    }
    for (guint i = 0; i < cases->len; i++) {
        GtestCase *test = &g_array_index(cases, GtestCase, i);
        if ((strchr(test->filter, '?') || g_hash_table_contains(repeated, test->name)) &&
            !is_disabled(test->name))
            find_shard(cases, test);
    }
    return cases;
}
