/* The folder where a machine's workers keep shipped trees, unpacked. Tests write into their tree,
 * so each tree copy serves one executor at a time, and a second job with the same paths gets
 * another. Any number of threads and processes may share a cache. */
#pragma once

#include "shared/base/error.h"
#include "shared/base/hash.h"

typedef struct {
    const char *folder;
    uint64_t limit; /* in bytes. Only tree copies that are in use can take it over that */
} TreeCache;

typedef struct {
    const TreeCache *cache;
    char *folder; /* its holder's to fill */
    int lock;     /* the tree copy is taken while this, or a copy of it, is open */
} TreeCopy;

/* A free tree copy, if possible one that was last taken with the same `key`. */
TreeCopy *tree_copy_take(const TreeCache *cache, const ContentHash *key, GError **error);

/* Removes the tree copies that were used longest ago, until this one can grow to `size`. */
bool tree_copy_make_room(const TreeCopy *copy, uint64_t size, GError **error);

/* The folders of the cache's other tree copies, which may change or go at any time. */
GStrv tree_copy_neighbours(const TreeCopy *copy);

void tree_copy_leave(TreeCopy *copy); /* accepts NULL */
