/* Asks the user's git about the repository that holds the current folder. */
#pragma once

#include "shared/base/error.h"

/* The top of the checkout, or the current folder if it is in none. */
char *git_top(void);

/* What `git diff REVISION` shows, in a form that no setting of the user's changes. */
char *git_diff(const char *revision, GError **error);
