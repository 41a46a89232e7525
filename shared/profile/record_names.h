/* Finds the names of a module's records, which hold only their MD5 hashes. */
#pragma once

#include "shared/profile/format.h"

typedef struct {
    uint64_t hash;
    Bytes name;
} HashedName;

/* Returns the name for each of the hashes, in an array that the caller frees. The names that no
 * hash asks for are added to `others`, as HashedName. Their text is kept in `store`, with a NUL
 * after each. Fails if the names are damaged, or one is missing. */
Bytes *record_names_find(Bytes packed, const uint64_t *hashes, uint32_t count, GStringChunk *store,
                         GArray *others, GError **error);
