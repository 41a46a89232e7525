#pragma once

#include "worker/executor/attempt.h"
#include "worker/suites/ctest_project.h"
#include "worker/suites/define.h"

/* What holds for all the tests of a build folder. */
typedef struct {
    GStrv env;
    double timeout_seconds; /* for a test without TIMEOUT; 0 means none */
} CtestDefaults;

/* Runs one test's command and judges the attempt as ctest would, by the test's own properties.
 * `role` gives the Program fields that do not come from the test. Replaces the attempt's output. */
bool ctest_step_run(Attempt *attempt, const CtestTest *test, const CtestDefaults *defaults,
                    Program role, GError **error);

/* Adds the step to a test's definition. */
void ctest_step_define(const CtestTest *test, const CtestDefaults *defaults,
                       Definition *definition);
