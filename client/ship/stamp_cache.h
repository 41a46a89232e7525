/* What earlier submissions have learnt about the files under a root. It is kept in the user's
 * cache, 32 bytes a file, until the root has not been shipped for a month. */
#pragma once

#include "shared/tree/stamps.h"

Stamps *stamp_cache_load(const char *root);

/* False for a file that was changed so lately that a further change might leave the same times. */
bool stamp_cache_may_trust(const struct stat *file);
