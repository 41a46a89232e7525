/* What the executor needs from each kind of suite. Every worker opens the suite, one lists it, and
 * any may then be asked to run any of its tests, from several threads at once. An error means that
 * this machine cannot serve the suite; a test's own failure is a verdict. */
#pragma once

#include "worker/suites/define.h"

#include <jansson.h>

typedef struct {
    /* Borrows the job. The attempt's folder lasts as long as the suite. */
    void *(*open)(const JobSpec *job, Attempt *attempt, GError **error);
    void (*close)(void *suite);

    /* Adds every test, in an order that does not depend on the machine. */
    bool (*list)(void *suite, Attempt *attempt, Listing *listing, GError **error);

    /* Judges the attempt. `recipe` is the test's recipe, or its name as listed if it has none. */
    bool (*run)(void *suite, Attempt *attempt, const char *recipe, GError **error);

    /* Adds all that `run` would take from the suite, or read by itself, to start and judge the
     * test. What the test's processes read is traced, and is no part of this. */
    void (*define)(void *suite, const char *recipe, Definition *definition);
} SuiteType;

extern const SuiteType commands_suite, lit_suite, ctest_suite, gtest_suite, rust_suite,
    compile_commands_suite, described_suite, foreground_suite;

/* NULL for a kind that only a later version knows. */
const SuiteType *suite_type(SuiteKind kind);

/* Whether the programs that such a suite's tests build are part of the project, and so count. */
bool suite_counts_built(SuiteKind kind);

/* Copies the strings; `recipe` may be NULL. */
TestCase *listing_add(Listing *listing, const char *name, const char *recipe);

/* A recipe made of a place in some list and a name. Splitting borrows the name from the recipe. */
char *recipe_new(size_t index, const char *name);
const char *recipe_split(const char *recipe, size_t *index);

/* For a test that was listed on another machine and is unknown here. Returns false. */
bool fail_suite_differs(const char *test, GError **error);

/* NULL unless the value is a list of one or more strings. */
GStrv strings_of_json(const json_t *list);

/* `open` and `close` for a suite whose only state is its SuiteSpec. */
void *suite_open_plain(const JobSpec *job, Attempt *attempt, GError **error);
void suite_close_plain(void *suite);
