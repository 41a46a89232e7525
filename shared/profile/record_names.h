/* Finds the names of a module's records, which hold only their MD5 hashes. llc's 47 MB of packed
 * names inflate to 350 MB: 5.6 million names, of which 199,000 differ. */
#pragma once

#include "shared/profile/format.h"

/* Returns the name for each of the hashes, in an array that the caller frees; their text is kept in
 * `store`. Fails if the names are damaged, or one is missing. */
Bytes *record_names_find(Bytes packed, const uint64_t *hashes, uint32_t count, GStringChunk *store,
                         GError **error);
