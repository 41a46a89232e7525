/* What one coordinator takes on. docs/reference.md lists the same numbers. */
#pragma once

enum {
    MAX_CONNECTIONS = 4096,
    MAX_OPEN_JOBS = 1000,
    MAX_TESTS_IN_JOB = 10 * 1000 * 1000,
    MAX_SLOTS = 4096, /* of one worker */
};
