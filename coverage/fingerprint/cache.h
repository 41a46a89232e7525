/* A folder of the tables of files that were seen before. A table is found by its file's device,
 * inode, size and times. No program can set the time of the last change, so no change goes unseen.
 */
#pragma once

#include "shared/os/cache_folder.h"

#include <sys/stat.h>

enum {
    /* A file's times move in steps, so a second change within one step would leave them the same. A
     * file is cached only if it was this old when it was read. */
    CACHE_LEAST_AGE_MS = 20,
    CACHE_LEAST_AGE_IN_WHOLE_SECONDS_MS = 2000,
};

/* NULL if there is none, or if it is damaged or of another version. */
GBytes *cache_find(const char *folder, const struct stat *file);

/* `read_at` is the time, as g_get_real_time gives it, before the file was read. */
void cache_add(const char *folder, const struct stat *file, int64_t read_at, Bytes table);

bool is_same_file_state(const struct stat *a, const struct stat *b);
