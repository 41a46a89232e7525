/* What a test printed. However much that is, only the first and last few megabytes are kept. */
#pragma once

#include "shared/base/bytes.h"

typedef struct {
    GString *kept;    /* may hold NULs */
    uint64_t dropped; /* bytes missing from the middle */
    size_t end_size;  /* how much of each end is kept at least; it may be raised */
} Output;

Output output_new(void);
void output_clear(Output *output);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Output, output_clear)

void output_reset(Output *output);
void output_append(Output *output, const void *data, size_t size);

/* Adds a line of covfarm's own. */
void output_remark(Output *output, const char *format, ...) G_GNUC_PRINTF(2, 3);

bool output_contains(const Output *output, const char *text);

/* At most `limit` bytes: the head and the tail, and between them how much is left out. The limit
 * lies between 1 KiB and 1 MiB. */
GString *output_excerpt(const Output *output, size_t limit);
