#pragma once

#include "shared/base/reader.h"

/* For a walk over records of a few hundred bytes. Each one's size tells where the next begins, so
 * the walk would wait for memory at every step. */
static inline void prefetch_ahead(const Reader *reader) {
    enum {
        DISTANCE = 2048,
        CACHE_LINE = 64,
        LINES = 4,
    };
    if (reader_left(reader) <= DISTANCE + (LINES * CACHE_LINE))
        return;
    for (size_t line = 0; line < LINES; line++)
        __builtin_prefetch(reader->bytes.data + reader->offset + DISTANCE + (line * CACHE_LINE));
}
