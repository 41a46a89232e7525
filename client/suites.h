/* The suites whose tests the submitter describes. It does so once, before the job begins, so all
 * workers run the same tests of one build, and all that they do is worker/suites/described.c. */
#pragma once

#include "proto/message.h"
#include "shared/base/error.h"

MESSAGE_AUTOPTR(DescribedTest)

/* Adds the tests, and what else is known of them, to a spec that holds the user's options. */
typedef bool SuiteDescriber(SuiteSpec *spec, GError **error);

SuiteDescriber describe_test_list;

/* Runs a describer, and fails if the result is too large to be a job. */
bool suite_describe(SuiteSpec *spec, SuiteDescriber *describe, GError **error);

/* Adds a test that has only a name so far. The spec owns it. */
DescribedTest *suite_add_test(SuiteSpec *spec, const char *name);
