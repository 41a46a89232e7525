/* A folder of results that are slow to work out again. Each is a file with a checksum, named by a
 * key. Processes may share the folder, and any failure only costs time. */
#pragma once

#include "shared/base/bytes.h"

/* Past either limit, the results that were used longest ago are removed. */
enum {
    CACHE_MOST_FILES = 1024,
    CACHE_MOST_BYTES = 256 << 20,
};

typedef struct {
    const char *folder;
    const char *suffix; /* of its files; no other file in the folder is touched */
    uint64_t version;   /* of the results' format */
} CacheFolder;

/* NULL if there is none, or if it is damaged or of another version. */
GBytes *cache_folder_find(CacheFolder cache, uint64_t key);
void cache_folder_add(CacheFolder cache, uint64_t key, Bytes result);
