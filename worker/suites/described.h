/* Runs the tests that a submitter has described (client/suites.h). */
#pragma once

#include "worker/executor/attempt.h"

/* The job's environment with the test's own variables. */
GStrv described_environment(const DescribedTest *test);
