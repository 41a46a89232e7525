/* Asks the user's git about the repository that holds the current folder. */
#pragma once

#include "shared/base/error.h"

/* The top of the checkout, or the current folder if it is in none. */
char *git_top(void);

/* What `git diff REVISION` shows, in a form that no setting of the user's changes. The files of a
 * submodule are shown like any others, if it is checked out and has the commits. */
char *git_diff(const char *revision, GError **error);

/* The text that git names `blob`, from the repository that holds `path`. NULL if it has none. */
char *git_blob(const char *path, const char *blob);
