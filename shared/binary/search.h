/* Finds the executable or library that a profile belongs to. Once filled, an index may be asked
 * from any thread. */
#pragma once

#include "shared/profile/indexed_reader.h"
#include "shared/profile/raw_profile.h"

typedef struct BinaryIndex BinaryIndex;

BinaryIndex *binary_index_new(void);
void binary_index_free(BinaryIndex *index); /* accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BinaryIndex, binary_index_free)

/* Adds one ELF file, or the instrumented ones anywhere under a folder. */
bool binary_index_add(BinaryIndex *index, const char *path, GError **error);

/* A new index with each of the paths added. `paths` may be NULL. */
BinaryIndex *binary_index_of(const char *const *paths, GError **error);

/* The paths of the files with this hexadecimal build id, sorted. There may be none. */
GStrv binary_index_with_build_id(const BinaryIndex *index, const char *build_id);

/* The paths of the files that could have written the profile, sorted: those with its build id or,
 * if it has none, with its records and names. */
GStrv binary_index_owners(const BinaryIndex *index, const RawProfile *raw);

/* The same for an indexed profile, which may sum many modules or be sparse: those with one of its
 * build ids or, where either side has none, those that have all of its functions or no others. */
GStrv binary_index_indexed_owners(const BinaryIndex *index, const IndexedProfile *profile);
