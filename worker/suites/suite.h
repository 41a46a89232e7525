/* What the executor needs from each kind of suite. Every worker opens the suite, one lists it, and
 * any may then be asked to run any of its tests, from several threads at once. An error means that
 * this machine cannot serve the suite; a test's own failure is a verdict. */
#pragma once

#include "worker/executor/attempt.h"

typedef struct {
    /* Borrows the job. The attempt's folder lasts as long as the suite. */
    void *(*open)(const JobSpec *job, Attempt *attempt, GError **error);
    void (*close)(void *suite);

    /* Adds every test, in an order that does not depend on the machine. */
    bool (*list)(void *suite, Attempt *attempt, Listing *listing, GError **error);

    /* Judges the attempt. `recipe` is the test's recipe, or its name as listed if it has none. */
    bool (*run)(void *suite, Attempt *attempt, const char *recipe, GError **error);
} SuiteType;

extern const SuiteType commands_suite, lit_suite;

/* NULL for a kind that only a later version knows. */
const SuiteType *suite_type(SuiteKind kind);

/* Copies the strings; `recipe` may be NULL. */
TestCase *listing_add(Listing *listing, const char *name, const char *recipe);

/* `open` and `close` for a suite whose only state is its SuiteSpec. */
void *suite_open_plain(const JobSpec *job, Attempt *attempt, GError **error);
void suite_close_plain(void *suite);
