#include "client/suites.h"

#include "proto/wire.h"

enum {
    DESCRIPTION_LIMIT = MAX_MESSAGE_SIZE / 2 /* the rest is for the names of chosen tests */
};

bool suite_describe(SuiteSpec *spec, SuiteDescriber *describe, GError **error) {
    return describe(spec, error) &&
           (suite_spec__get_packed_size(spec) <= DESCRIPTION_LIMIT ||
            fail(error, ERROR_INVALID,
                 "the commands and variables of the %zu tests of %s are over the limit of %d MiB: "
                 "split the suite into several jobs",
                 spec->n_tests, spec->paths[0], DESCRIPTION_LIMIT >> 20));
}

DescribedTest *suite_add_test(SuiteSpec *spec, const char *name) {
    DescribedTest *test = MESSAGE_NEW(described_test);
    test->name = g_strdup(name);
    MESSAGE_APPEND(spec, tests, test);
    return test;
}
