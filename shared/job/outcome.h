/* How a job ended. The numbers are stored, travel as JobStatus.exit_code, and are the exit codes of
 * the commands that follow a job. */
#pragma once

#include <stdbool.h>

typedef enum {
    JOB_PASSED = 0,
    JOB_TESTS_FAILED = 1,
    JOB_REFUSED = 2, /* it could not be run as it was described */
    JOB_INCOMPLETE = 3,
} JobOutcome;

/* Whether the profile has every test's counts. */
static inline bool job_outcome_is_complete(JobOutcome outcome) {
    return outcome <= JOB_TESTS_FAILED;
}
