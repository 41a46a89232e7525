/* All the folders of a shipped tree, without the files' contents. 50,000 files take 2 MB. */
#pragma once

#include "shared/tree/folder.h"
#include "worker/tree/supply.h"

typedef struct Outline Outline;

/* Fetches the folders that the file `saved` lacks, and brings that up to date. Refuses a tree that
 * is deeper or has more entries than the limits. */
Outline *outline_load(const ContentHash *top, const char *saved, Supply *supply, GError **error);
void outline_free(Outline *outline); /* accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Outline, outline_free)

/* An array of FolderEntry, for the top or any folder under it. */
const GArray *outline_entries(const Outline *outline, const ContentHash *folder);

/* About how much of a disk the tree takes. */
uint64_t outline_size(const Outline *outline);
