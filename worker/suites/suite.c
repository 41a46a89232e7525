#include "worker/suites/suite.h"

static const struct {
    const SuiteType *type;
    bool counts_built;
} kinds[] = {
    [SUITE_KIND__COMMANDS] = {.type = &commands_suite},
    [SUITE_KIND__LIT] = {.type = &lit_suite},
    [SUITE_KIND__CTEST] = {.type = &ctest_suite},
    [SUITE_KIND__GTEST] = {.type = &gtest_suite},
    [SUITE_KIND__RUST_TEST] = {.type = &rust_suite},
    [SUITE_KIND__COMPILE_COMMANDS] = {.type = &compile_commands_suite},
    [SUITE_KIND__TEST_LIST] = {.type = &described_suite, .counts_built = true},
    [SUITE_KIND__MESON] = {.type = &described_suite, .counts_built = true},
    [SUITE_KIND__AUTOMAKE] = {.type = &described_suite, .counts_built = true},
    [SUITE_KIND__CARGO] = {.type = &rust_suite, .counts_built = true},
    [SUITE_KIND__FOREGROUND] = {.type = &foreground_suite, .counts_built = true},
};

const SuiteType *suite_type(SuiteKind kind) {
    return (size_t)kind < G_N_ELEMENTS(kinds) ? kinds[kind].type : NULL;
}

bool suite_counts_built(SuiteKind kind) {
    return suite_type(kind) && kinds[kind].counts_built;
}

TestCase *listing_add(Listing *listing, const char *name, const char *recipe) {
    TestCase *test = MESSAGE_NEW(test_case);
    test->name = g_strdup(name);
    if (recipe && *recipe)
        test->recipe = g_strdup(recipe);
    MESSAGE_APPEND(listing, tests, test);
    return test;
}

char *recipe_new(size_t index, const char *name) {
    return g_strdup_printf("%zu %s", index, name);
}

const char *recipe_split(const char *recipe, size_t *index) {
    char *end;
    *index = g_ascii_strtoull(recipe, &end, 10);
    return *end ? end + 1 : end;
}

bool fail_suite_differs(const char *test, GError **error) {
    return fail(error, ERROR_FAILED,
                "there is no test '%s' here: this machine's copy of the suite differs", test);
}

GStrv strings_of_json(const json_t *list) {
    g_autoptr(GStrvBuilder) strings = g_strv_builder_new();
    for (size_t i = 0; i < json_array_size(list); i++) {
        const char *string = json_string_value(json_array_get(list, i));
        if (!string)
            return NULL;
        g_strv_builder_add(strings, string);
    }
    return json_array_size(list) > 0 ? g_strv_builder_end(strings) : NULL;
}

void *suite_open_plain(const JobSpec *job, Attempt *attempt G_GNUC_UNUSED,
                       GError **error G_GNUC_UNUSED) {
    return job->suite;
}

void suite_close_plain(void *suite G_GNUC_UNUSED) {
}
