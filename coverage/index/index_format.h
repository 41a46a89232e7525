/* The per-test index: for each function and line, the tests that reach it. It needs no binary, so
 * it goes on answering after a rebuild. A question reads only the blocks that it is about.
 *
 *     file       magic, u32 version, block..., u64 the root's offset
 *     block      ULEB128 size, u32 checksum, bytes
 *
 * Blocks are named by their offsets. A set is as test_set.h stores it; equal sets are one block,
 * and 0 names the empty one. Other blocks are lz4, of ULEB128 numbers and NUL-ended strings:
 *
 *     root       complete, narrowed, lacks lines, tests, functions, (path, source)...
 *     tests      count, count * (name, breadth, uncertain)       in the order of their names,
 *                then the tails of each of the root's paths
 *     functions  (name, n, n * set)...
 *     source     count, count * function span, line span...      each kind by its first line
 *     span       lines since the last one's first, further lines, n, n * set
 *     tails      (lines since the last one's, column, n, n * set)...
 *
 * Line spans do not overlap. A line without code is in none. index.h says what a tail is. An index
 * may end its `tests` block before the tails, and a reader may stop there. */
#pragma once

#include "shared/base/hash.h"

#define INDEX_MAGIC "covfarm per-test"

enum {
    INDEX_VERSION = 1,
    INDEX_BLOCK_LIMIT = 1 << 30, /* unpacked */
};

typedef uint64_t SetId;

typedef struct {
    const char *name;
    uint32_t breadth; /* how many functions and regions it reached */
    bool uncertain;   /* it did not run, or some of what it counted was lost */
} IndexedTest;

/* How far the index's job stands for its suite. */
typedef struct {
    bool complete;    /* nothing was lost */
    bool narrowed;    /* a filter, a list or a shard chose its tests */
    bool lacks_lines; /* a module had no coverage mapping */
} IndexScope;

static inline uint32_t index_checksum(Bytes content) {
    ContentHash hash = content_hash(content);
    uint32_t checksum;
    memcpy(&checksum, hash.bytes, sizeof checksum);
    return GUINT32_FROM_LE(checksum);
}
