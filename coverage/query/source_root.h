/* A patch names files from the top of a checkout, and an index as the compiler saw them, perhaps on
 * another machine. The source root is that top, as the index spells it. */
#pragma once

#include "coverage/diff/patch.h"
#include "coverage/index/index.h"

/* The folder that the user names: as spelled if the index has files under that, and otherwise with
 * its links resolved. */
char *source_root_named(const TestIndex *index, const char *folder);

/* The root under which most of the index's files are files of the patch or of the local checkout,
 * whose top is `top`. That itself if none are. Fails if two roots fit equally well. */
char *source_root_infer(const TestIndex *index, const Patch *patch, const char *top,
                        GError **error);

/* Adds to `numbers` the places in index_paths of every spelling of a patch's file, and returns
 * whether that file is known to be among them. One file has several spellings if it was compiled
 * under two roots, or with -ffile-prefix-map in several folders. */
bool source_root_find(const TestIndex *index, const char *root, const char *top, const char *path,
                      GArray *numbers);
