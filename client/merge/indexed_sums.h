/* The sum of any number of indexed profiles. Sparse ones each hold other functions, so it is kept
 * by function: its size follows the distinct functions, not the files. Any thread may add to it. */
#pragma once

#include "shared/profile/indexed_reader.h"
#include "shared/profile/reduce.h"

typedef struct IndexedSums IndexedSums;

IndexedSums *indexed_sums_new(void);
void indexed_sums_free(IndexedSums *sums);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(IndexedSums, indexed_sums_free)

/* Fails, adding nothing, for a profile that holds what cannot be summed. */
bool indexed_sums_add(IndexedSums *sums, const IndexedProfile *profile, const char *path,
                      uint64_t weight, GError **error);

/* Call it once, after the last addition. Appends a ReduceInput for each file, with the functions
 * that no file with an earlier path has. They are borrowed from `sums`. */
bool indexed_sums_finish(IndexedSums *sums, GArray *inputs, GError **error);
