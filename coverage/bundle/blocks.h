/* The blocks that a bundle is made of, each named by the hash of its content. llc's bundle has some
 * 10,000. A farm can keep each block once for all its jobs. Thread-safe.
 *
 *     file    magic, u32 version, u32 count, count * entry, the hash of all that, packed bytes...
 *     entry   hash, u64 size, u64 packed size
 *
 * The first block is the root. A block whose two sizes are equal is stored as it is, and any other
 * as a zlib stream. Its hash is checked when it is unpacked. */
#pragma once

#include "shared/base/hash.h"

#include <stdio.h>

#define BUNDLE_MAGIC "covfarm bundle\r\n"

enum {
    BUNDLE_VERSION = 1
};

typedef struct {
    ContentHash hash;
    uint64_t size; /* unpacked */
    GBytes *packed;
} Block;

typedef enum {
    PACKING_NONE,
    PACKING_ZLIB,
} Packing;

typedef struct BlockSet BlockSet;

BlockSet *block_set_new(void);
void block_set_free(BlockSet *set); /* accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BlockSet, block_set_free)

/* Both do nothing if the set has that block. The second takes a reference to the packed bytes. */
ContentHash block_set_add(BlockSet *set, Bytes content, Packing packing);
void block_set_add_packed(BlockSet *set, const Block *block);

/* Does nothing if `from` lacks the block. */
void block_set_copy(BlockSet *set, BlockSet *from, const ContentHash *hash);

GBytes *block_unpack(const Block *block); /* NULL if it is damaged */

const Block *block_set_find(BlockSet *set, const ContentHash *hash); /* NULL if it is absent */
GBytes *block_set_unpack(BlockSet *set, const ContentHash *hash);    /* or if it is damaged */

/* Whether the bytes begin with a bundle's magic number. */
bool bundle_has_magic(Bytes file);

/* Reads the table of a file, and keeps a reference to the file. */
BlockSet *block_set_read(GBytes *file, ContentHash *root, GError **error);

typedef struct {
    ContentHash hash;
    uint64_t size;
    uint64_t packed_size;
} BlockEntry;

/* All of a file that comes before the packed bytes. `entries` holds BlockEntry, the root first. */
GString *blocks_table(const GArray *entries);

/* `blocks` holds Block, the root first. The caller checks `out` for write errors. */
void blocks_write(const GPtrArray *blocks, FILE *out);
