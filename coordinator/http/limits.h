/* What --http takes on. docs/http.md lists the same numbers. */
#pragma once

enum {
    HTTP_MAX_REQUESTS = 64,    /* being answered at once */
    HTTP_MAX_BODY_SIZE = 4096, /* no request needs one */
    HTTP_SPARE_STORES = 4,     /* connections to SQLite that stay open between requests */
    HTTP_PIECE_SIZE = 256 << 10,
    HTTP_PIECE_TIMEOUT_MS = 30 * 1000, /* a reader slower than a piece in this time is dropped */
    HTTP_DEFAULT_JOBS = 50,            /* finished ones in a list */
    HTTP_MAX_JOBS = 1000,
    HTTP_DEFAULT_TESTS = 10, /* in a list of the slowest */
    HTTP_MAX_TESTS = 1000,
    HTTP_JOBS_IN_HISTORY = 20,   /* searched for one test in one request */
    HTTP_MAX_SUITES = 100,       /* or series, in a list */
    HTTP_RESULTS_IN_PAGE = 5000, /* searched for failures; the last delivery may add more */
    HTTP_PROBLEMS_OF_KIND = 100,
    HTTP_SPANS_OF_WORKER = 200,
    HTTP_SPANS_IN_TIMELINE = 5000, /* but each worker has at least one */
};
