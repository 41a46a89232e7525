/* The process's exit status. Only cli/ chooses it; docs/reference.md says what each one means. */
#pragma once

#include "shared/base/error.h"
#include "shared/job/outcome.h"

#include <sysexits.h>

typedef enum {
    EXIT_OK = JOB_PASSED,
    EXIT_TESTS_FAILED = JOB_TESTS_FAILED,
    EXIT_USAGE = JOB_REFUSED,
    EXIT_INCOMPLETE = JOB_INCOMPLETE,
    EXIT_UNREACHABLE = 4,
    EXIT_WORK_REMAINS = EX_TEMPFAIL,
} ExitCode;

/* The exit code for an error in COVFARM_ERROR. Errors of other domains give `otherwise`. */
ExitCode exit_code_of(const GError *error, ExitCode otherwise);
/* Also prints "covfarm: <message>". */
ExitCode report_error(const GError *error, ExitCode otherwise);
