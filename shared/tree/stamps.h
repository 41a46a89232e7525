/* What is known about files without reading them again: a hash for each, which holds as long as the
 * file's name, inode, size and times stay the same. No program can set the time of the last change,
 * so no change goes unseen. One thread. */
#pragma once

#include "shared/base/hash.h"

#include <sys/stat.h>

typedef struct Stamps Stamps;

/* Starts empty if the file is missing, damaged, or of another version or `era`. */
Stamps *stamps_load(const char *path, const char *era);
void stamps_free(Stamps *stamps); /* accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Stamps, stamps_free)

/* False, with `hash` unchanged, unless the file is as it was when its hash was added. */
bool stamps_find(Stamps *stamps, const char *name, const struct stat *file, ContentHash *hash);
void stamps_add(Stamps *stamps, const char *name, const struct stat *file, const ContentHash *hash);

/* Keeps those that were found or added since loading. A failure only costs time later. */
void stamps_save(const Stamps *stamps);
