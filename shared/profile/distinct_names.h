/* The different names of a packed name table, with the MD5 hashes by which records refer to them.
 * llc's 47 MB of packed names inflate to 350 MB: 5.6 million names, of which 199,000 differ. */
#pragma once

#include "shared/profile/format.h"

/* The name lasts only for the call. */
typedef void HashedNameVisitor(Bytes name, uint64_t hash, void *context);

/* Fails if the table is damaged, having visited the names before the damage. */
bool distinct_names_each(Bytes packed, HashedNameVisitor *visit, void *context, GError **error);
