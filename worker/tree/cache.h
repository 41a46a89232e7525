/* The folder where a machine's workers keep shipped trees, unpacked. Tests write into their tree,
 * so each berth serves one executor at a time, and a second job with the same paths gets another.
 * Any number of threads and processes may share a cache. */
#pragma once

#include "shared/base/error.h"
#include "shared/base/hash.h"

typedef struct {
    const char *folder;
    uint64_t limit; /* in bytes. Only berths that are in use can take it over that */
} TreeCache;

typedef struct {
    const TreeCache *cache;
    char *folder; /* its holder's to fill */
    int lock;     /* the berth is taken while this, or a copy of it, is open */
} Berth;

/* A free berth, if possible one that was last taken with the same `key`. */
Berth *berth_take(const TreeCache *cache, const ContentHash *key, GError **error);

/* Removes the berths that were used longest ago, until this one can grow to `size`. */
bool berth_make_room(const Berth *berth, uint64_t size, GError **error);

/* The folders of the cache's other berths, which may change or go at any time. */
GStrv berth_neighbours(const Berth *berth);

void berth_leave(Berth *berth); /* accepts NULL */
