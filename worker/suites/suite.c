#include "worker/suites/suite.h"

const SuiteType *suite_type(SuiteKind kind) {
    static const SuiteType *const types[] = {
        [SUITE_KIND__COMMANDS] = &commands_suite,
        [SUITE_KIND__LIT] = &lit_suite,
    };
    return (size_t)kind < G_N_ELEMENTS(types) ? types[kind] : NULL;
}

TestCase *listing_add(Listing *listing, const char *name, const char *recipe) {
    TestCase *test = MESSAGE_NEW(test_case);
    test->name = g_strdup(name);
    if (recipe && *recipe)
        test->recipe = g_strdup(recipe);
    MESSAGE_APPEND(listing, tests, test);
    return test;
}

void *suite_open_plain(const JobSpec *job, Attempt *attempt G_GNUC_UNUSED,
                       GError **error G_GNUC_UNUSED) {
    return job->suite;
}

void suite_close_plain(void *suite G_GNUC_UNUSED) {
}
