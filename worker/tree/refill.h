/* Giving files their shipped contents, with as little fetched as possible: a chunk that the file
 * holds already, or that a neighbouring tree holds under the same name, is copied. */
#pragma once

#include "shared/tree/folder.h"
#include "shared/tree/stamps.h"
#include "worker/tree/supply.h"

typedef struct {
    char *path; /* from the top of the tree, through no link */
    const FolderEntry *entry;
} TreePlace;

typedef struct {
    const char *top;
    const char *const *neighbours; /* the tops of other trees */
    Supply *supply;
    Stamps *stamps; /* gets each file that is done */
} Refill;

/* `files` is an array of TreePlace. Each is absent or a regular file. */
bool refill_files(const Refill *refill, const GArray *files, GError **error);
