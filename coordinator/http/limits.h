/* What --http takes on. docs/http.md lists the same numbers. */
#pragma once

enum {
    HTTP_MAX_REQUESTS = 64,    /* being answered at once */
    HTTP_MAX_BODY_SIZE = 4096, /* no request needs one */
    HTTP_PIECE_SIZE = 256 << 10,
    HTTP_PIECE_TIMEOUT_MS = 30 * 1000, /* a reader slower than a piece in this time is dropped */
    HTTP_DEFAULT_JOBS = 50,            /* finished ones in a list */
    HTTP_MAX_JOBS = 1000,
};
