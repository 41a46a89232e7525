/* The pages that `llvm-cov show` has written into a folder. They are known by their content, so a
 * user's own files there are never touched. */
#pragma once

#include "shared/base/error.h"

/* Paths with ".." climb out of the folder that llvm-cov is given. So that folder is this many times
 * below the user's, whose index.html then leads to it. */
#define LLVM_COV_ROOM "up/"

/* Removes them, with their style sheet and the folders that are then empty. */
void llvm_cov_pages_remove(const char *folder);

/* Mends what llvm-cov gets wrong: folders that other users cannot read, links to names with '#',
 * '?' or '%', and the way to the style sheet from a path with "..". llvm-cov was given the folder
 * followed by `room`. */
bool llvm_cov_pages_mend(const char *folder, const char *room, GError **error);
