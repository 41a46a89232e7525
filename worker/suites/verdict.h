/* Judges a described test by its protocol. */
#pragma once

#include "worker/executor/attempt.h"

/* Whether the verdict is read from the test's standard output, which must then go to a file. */
bool verdict_needs_stdout(const DescribedTest *test);

/* For a test that attempt_run has run. Adds the text of `stdout_file`, if that is not NULL, to the
 * attempt's output. A test that timed out or could not be started keeps its verdict. */
bool verdict_give(Attempt *attempt, const DescribedTest *test, int exit_code,
                  const char *stdout_file, GError **error);
