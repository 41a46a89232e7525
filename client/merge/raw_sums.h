/* The sum of any number of raw files, by module. A module's records and names are copied from the
 * first file that has them, and only compared in the others. Any thread may add to it. */
#pragma once

#include "shared/binary/search.h"
#include "shared/profile/reduce.h"

typedef struct RawSums RawSums;

/* Borrows the binaries, which give correlated profiles their records and tell the compiler. */
RawSums *raw_sums_new(const BinaryIndex *binaries);
void raw_sums_free(RawSums *sums);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RawSums, raw_sums_free)

/* Adds all the RawProfiles of one file, or fails and adds none. Borrows `path` for good.
 *
 * Unpacking a large module's names takes as long as adding fifty of its files, so other threads do
 * not wait for that: `*unchecked` may be set to a borrowed module. If module_names fails for it,
 * the file has not counted after all. */
bool raw_sums_add(RawSums *sums, const GArray *profiles, const char *path, uint64_t weight,
                  Module **unchecked, GError **error);

/* Call it once, after the last addition. Appends a borrowed ReduceInput for each module. */
void raw_sums_finish(RawSums *sums, GArray *inputs);
