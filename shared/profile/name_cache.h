/* Spares a large module the inflating of its names: 350 MB for llc, of which 21 MB differ. Most
 * edits leave a module's names as they are, so the distinct ones are kept in the user's cache,
 * under the hash of the packed ones. */
#pragma once

#include "shared/profile/distinct_names.h"

enum {
    NAME_CACHE_WORTHWHILE = 4 << 20 /* bytes of packed names */
};

/* As distinct_names_each. */
bool cached_names_each(Bytes packed, HashedNameVisitor *visit, void *context, GError **error);
