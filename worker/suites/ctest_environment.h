/* The environment that ctest gives a test. */
#pragma once

#include "worker/suites/ctest_project.h"

/* This process's environment with the variables that ctest sets for all tests. `configuration` is
 * the value of ctest's -C, or empty. */
GStrv ctest_base_environment(const char *configuration);

/* Applies ENVIRONMENT and then ENVIRONMENT_MODIFICATION to a copy of `base`. Fails if a
 * modification is malformed, in which case ctest does not run the test. */
GStrv ctest_test_environment(const CtestTest *test, GStrv base, GError **error);
