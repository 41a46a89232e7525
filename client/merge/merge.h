/* Sums raw and indexed profile files on several threads. The result depends neither on their
 * order nor on the threads. */
#pragma once

#include "client/merge/inputs.h"
#include "shared/binary/search.h"
#include "shared/profile/reduce.h"

typedef struct Merge Merge;

/* Reads an array of MergeInput, which it borrows. Each file counts whole or not at all; for those
 * that do not, it appends a Problem, in the order of the inputs. */
Merge *merge_read(const GArray *inputs, const BinaryIndex *binaries, unsigned threads,
                  GPtrArray *problems);
void merge_free(Merge *merge);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Merge, merge_free)

size_t merge_files_counted(const Merge *merge);

/* As reduce_write. Call it once. */
bool merge_write(Merge *merge, const ReduceOptions *options, FILE *out, GPtrArray *problems,
                 GError **error);
