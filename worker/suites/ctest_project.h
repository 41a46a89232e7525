/* A CMake project's tests, as `ctest --show-only=json-v1` describes them. Immutable once read. */
#pragma once

#include "shared/base/error.h"

#include <jansson.h>

typedef struct {
    const char *name;
    GStrv command;      /* NULL if ctest cannot find its program */
    json_t *properties; /* by name */
    bool linked;        /* it needs another test, or another needs it */
} CtestTest;

typedef struct CtestProject CtestProject;

CtestProject *ctest_project_parse(const char *json, GError **error);
void ctest_project_free(CtestProject *project); /* accepts NULL */

size_t ctest_project_size(const CtestProject *project);
const CtestTest *ctest_project_test(const CtestProject *project, size_t index);

/* All that must run, in order, for one test to run by itself: the tests that it depends on, its
 * fixtures' setup tests, the test, and the cleanup tests of every fixture that those touch. */
GPtrArray *ctest_project_plan(const CtestProject *project, const CtestTest *test);

/* The item at `index` of a property that is a list, or NULL past its end. */
const char *ctest_item(const CtestTest *test, const char *property, size_t index);
bool ctest_flag(const CtestTest *test, const char *property);
double ctest_number(const CtestTest *test, const char *property, double otherwise);

/* Whether a property of one test and a property of another name the same thing. */
bool ctest_share(const CtestTest *test, const char *property, const CtestTest *other,
                 const char *other_property);
