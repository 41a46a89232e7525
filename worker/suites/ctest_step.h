#pragma once

#include "worker/executor/attempt.h"
#include "worker/suites/ctest_project.h"

/* Runs one test's command and judges the attempt as ctest would, by the test's own properties.
 * `role` gives the Program fields that do not come from the test. Replaces the attempt's output. */
bool ctest_step_run(Attempt *attempt, const CtestTest *test, Program role, GError **error);
