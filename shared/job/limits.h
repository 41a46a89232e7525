/* What one coordinator takes on. docs/reference.md lists the same numbers. */
#pragma once

enum {
    MAX_WORKERS = 4096,
    MAX_CONNECTIONS = 2 * MAX_WORKERS, /* a worker has a second one for large messages */
    MAX_OPEN_JOBS = 1000,
    MAX_TESTS_IN_JOB = 10 * 1000 * 1000,
    MAX_SLOTS = 4096, /* of one worker */
    MAX_TREND_POINTS = 20 * 1000,
    MAX_TREND_POINTS_OF_SUITE = 1000, /* and as many again of partial jobs */
    MAX_FLAKY_OUTPUTS = 20,           /* in a summary, and so in the closing lines */
};
