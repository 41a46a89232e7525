/* Where glibc's loader finds a library by its name. A test depends on the entries for its own
 * libraries only, so that installing an unrelated package runs no test. Immutable once read. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define LOADER_CACHE_FILE "/etc/ld.so.cache"

typedef struct LoaderCache LoaderCache;

/* A missing file is an empty cache. In a file of an unknown format, each name depends on it all. */
LoaderCache *loader_cache_read(const char *path);
void loader_cache_free(LoaderCache *cache);

/* Gives a hash of the name's entries. False if it has none. */
bool loader_cache_look_up(const LoaderCache *cache, const char *name, uint64_t *hash);
