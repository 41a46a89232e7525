/* zlib's streams, for what is too large to hold at once or is wanted only in part. */
#pragma once

#include "shared/base/bytes.h"

#include <stdio.h>

static inline bool is_gzip_name(const char *path) {
    return g_str_has_suffix(path, ".gz");
}

/* A stream that writes to `out` in gzip's format. Closing it ends the format, and leaves `out`
 * open. The caller checks `out` for write errors. */
FILE *gzip_stream(FILE *out, GError **error);

bool is_gzip_file(const char *path); /* by its name and its first bytes */

/* What a gzip file holds, up to 1 GiB. */
GString *gzip_read(const char *path, GError **error);

/* Unpacks the first `size` bytes of a zlib stream. False if it has fewer, or is damaged there. */
bool inflate_start(Bytes stream, uint8_t *start, size_t size);
