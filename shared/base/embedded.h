/* A table of files that were linked into the program, by covfarm_embed_files in cmake/. */
#pragma once

#include "shared/base/bytes.h"

typedef struct {
    const char *name; /* without its folder; NULL at the end of a table */
    const uint8_t *start;
    const uint8_t *end;
} EmbeddedFile;

static inline Bytes embedded_bytes(const EmbeddedFile *file) {
    return (Bytes){file->start, (uintptr_t)file->end - (uintptr_t)file->start};
}

/* NULL if the table has no such file. */
static inline const EmbeddedFile *embedded_find(const EmbeddedFile *table, const char *name) {
    while (table->name && !g_str_equal(table->name, name))
        table++;
    return table->name ? table : NULL;
}
