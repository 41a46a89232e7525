/* The value of --diff, for `affected` and `report`: a file, "-" or a revision. */
#pragma once

#include "shared/base/error.h"

bool diff_names_file(const char *value);

/* The file's text, or what git gives for the revision. */
char *diff_read(const char *value, GError **error);
