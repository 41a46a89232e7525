#include "worker/suites/ctest_project.h"

#include "shared/base/json.h"
#include "worker/suites/suite.h"

#include <string.h>

struct CtestProject {
    json_t *document;
    CtestTest *tests;
    size_t size;
    GHashTable *by_name;
    GPtrArray *cleanups; /* the tests with FIXTURES_CLEANUP */
};

const char *ctest_item(const CtestTest *test, const char *property, size_t index) {
    return json_string_value(json_array_get(json_object_get(test->properties, property), index));
}

bool ctest_flag(const CtestTest *test, const char *property) {
    return json_is_true(json_object_get(test->properties, property));
}

double ctest_number(const CtestTest *test, const char *property, double otherwise) {
    const json_t *value = json_object_get(test->properties, property);
    return json_is_number(value) ? json_number_value(value) : otherwise;
}

bool ctest_share(const CtestTest *test, const char *property, const CtestTest *other,
                 const char *other_property) {
    const char *item;
    const char *other_item;
    for (size_t i = 0; (item = ctest_item(test, property, i)); i++)
        for (size_t k = 0; (other_item = ctest_item(other, other_property, k)); k++)
            if (g_str_equal(item, other_item))
                return true;
    return false;
}

static CtestTest read_test(const json_t *description) {
    CtestTest test = {.name = json_text_at(description, "name"),
                      .command = strings_of_json(json_object_get(description, "command")),
                      .properties = json_object()};
    const json_t *properties = json_object_get(description, "properties");
    for (size_t i = 0; i < json_array_size(properties); i++) {
        const json_t *property = json_array_get(properties, i);
        json_object_set(test.properties, json_string_value(json_object_get(property, "name")),
                        json_object_get(property, "value"));
    }
    return test;
}

/* ctest lists a fixture's setup tests under the DEPENDS of all that need them. */
static void mark_links(CtestProject *project) {
    for (size_t i = 0; i < project->size; i++) {
        const char *name;
        for (size_t k = 0; (name = ctest_item(&project->tests[i], "DEPENDS", k)); k++) {
            CtestTest *needed = g_hash_table_lookup(project->by_name, name);
            if (needed)
                needed->linked = project->tests[i].linked = true;
        }
    }
}

CtestProject *ctest_project_parse(const char *json, GError **error) {
    /* A project's CTestCustom.cmake may print first. */
    const char *start = *json == '{' ? json : strstr(json, "\n{");
    json_error_t cause;
    json_t *document = json_loads(start ? start : json, JSON_DISABLE_EOF_CHECK, &cause);
    if (!document) {
        fail(error, ERROR_INVALID, "ctest's list of tests is not JSON: %s", cause.text);
        return NULL;
    }
    const json_t *tests = json_object_get(document, "tests");
    CtestProject *project = g_new(CtestProject, 1);
    *project = (CtestProject){.document = document,
                              .tests = g_new(CtestTest, json_array_size(tests)),
                              .size = json_array_size(tests),
                              .by_name = g_hash_table_new(g_str_hash, g_str_equal),
                              .cleanups = g_ptr_array_new()};
    for (size_t i = 0; i < project->size; i++) {
        CtestTest *test = &project->tests[i];
        *test = read_test(json_array_get(tests, i));
        g_hash_table_insert(project->by_name, (void *)test->name, test);
        if (ctest_item(test, "FIXTURES_CLEANUP", 0))
            g_ptr_array_add(project->cleanups, test);
    }
    mark_links(project);
    return project;
}

void ctest_project_free(CtestProject *project) {
    if (!project)
        return;
    for (size_t i = 0; i < project->size; i++) {
        g_strfreev(project->tests[i].command);
        json_decref(project->tests[i].properties);
    }
    g_free(project->tests);
    g_hash_table_unref(project->by_name);
    g_ptr_array_unref(project->cleanups);
    json_decref(project->document);
    g_free(project);
}

size_t ctest_project_size(const CtestProject *project) {
    return project->size;
}

const CtestTest *ctest_project_test(const CtestProject *project, size_t index) {
    return &project->tests[index];
}

/* The next test that `test` waits for and that is not yet `seen`. A cleanup test is listed as
 * depending on every user of its fixture, but needs none of them. */
static const CtestTest *next_needed(const CtestProject *project, const CtestTest *test,
                                    GHashTable *seen) {
    const char *name;
    for (size_t i = 0; (name = ctest_item(test, "DEPENDS", i)); i++) {
        const CtestTest *needed = g_hash_table_lookup(project->by_name, name);
        if (needed && !g_hash_table_contains(seen, needed) &&
            !ctest_share(test, "FIXTURES_CLEANUP", needed, "FIXTURES_REQUIRED"))
            return needed;
    }
    return NULL;
}

static void add_with_needs(const CtestProject *project, const CtestTest *test, GHashTable *seen,
                           GPtrArray *plan) {
    g_autoptr(GPtrArray) waiting = g_ptr_array_new();
    while (test || waiting->len > 0) {
        if (test) {
            g_hash_table_add(seen, (void *)test);
            g_ptr_array_add(waiting, (void *)test);
        } else {
            g_ptr_array_add(plan, g_ptr_array_steal_index(waiting, waiting->len - 1));
        }
        test = waiting->len ? next_needed(project, waiting->pdata[waiting->len - 1], seen) : NULL;
    }
}

/* The fixture that was touched last is cleaned up first. */
static const CtestTest *next_cleanup(const CtestProject *project, const GPtrArray *plan,
                                     GHashTable *seen) {
    static const char *const uses[] = {"FIXTURES_SETUP", "FIXTURES_REQUIRED"};
    for (size_t use = 0; use < G_N_ELEMENTS(uses); use++)
        for (guint step = plan->len; step-- > 0;)
            for (guint i = 0; i < project->cleanups->len; i++) {
                const CtestTest *cleanup = project->cleanups->pdata[i];
                if (!g_hash_table_contains(seen, cleanup) &&
                    ctest_share(cleanup, "FIXTURES_CLEANUP", plan->pdata[step], uses[use]))
                    return cleanup;
            }
    return NULL;
}

GPtrArray *ctest_project_plan(const CtestProject *project, const CtestTest *test) {
    GPtrArray *plan = g_ptr_array_new();
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (; test; test = next_cleanup(project, plan, seen))
        add_with_needs(project, test, seen, plan);
    return plan;
}
