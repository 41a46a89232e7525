/* What one module has of one source file, as three blocks of ULEB128 numbers and NUL-ended strings.
 * The mapping names no path and holds no count, so it stays the same until its code is edited.
 *
 *     mapping   count, count * name, count * function
 *     function  u64 name hash, u64 function hash, flags, number of files, size, LLVM's encoding
 *     counts    for each function: n, n * counter, size, bitmap
 *     macros    (lines since the last one's first, column, further lines, end column,
 *                2 * kind + is repeat, count)...
 *
 * A function's flags are 1 for a stand-in, 2 for an old bitmap and 4 for a repeat. */
#pragma once

#include "coverage/engine/source.h"

/* The functions have names, and the macros are tidy. */
GString *part_encode_mapping(const SourcePart *part);
GString *part_encode_counts(const SourcePart *part);
GString *part_encode_macros(const SourcePart *part);

/* Each is false for a damaged block. */

/* Fills an empty part with functions that never ran. They borrow from the block. */
bool part_decode_mapping(SourcePart *part, Bytes block);

/* Adds to the functions' counts. They borrow from memory that is added to `owner`, as in
 * counts_add. */
bool part_add_counts(SourcePart *part, Bytes block, GPtrArray *owner);

bool part_add_macros(SourcePart *part, Bytes block);
