#pragma once

#include "shared/profile/join.h"

typedef struct {
    unsigned version; /* what it cannot hold is left out */
    uint64_t flags;
    const GArray *functions; /* as in Joined */
    Bytes binary_ids;
    Bytes vtable_names;
} IndexedContent;

/* Writes from start to end, without seeking. If it fails, it has written nothing. */
bool indexed_write(const IndexedContent *content, FILE *out, GError **error);
