/* The counts of functions, as the engine takes them from a profile or from one module's sum. */
#pragma once

#include "shared/profile/counter_sum.h"
#include "shared/profile/indexed_reader.h"

/* One function's. What lies past the end of either is zero. */
typedef struct {
    Bytes counters; /* a little-endian u64 for each */
    Bytes bitmap;   /* of MC/DC's test vectors */
} FunctionCounts;

/* The sum borrows from its operands, or from memory that is added to `owner`, which frees with
 * g_free. */
FunctionCounts counts_add(FunctionCounts a, FunctionCounts b, GPtrArray *owner);

typedef struct CountTable CountTable;

/* Both borrow their argument. */
CountTable *count_table_of_profile(const IndexedProfile *profile);
CountTable *count_table_of_sum(const CounterSum *sum);
void count_table_free(CountTable *table); /* accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CountTable, count_table_free)

/* Whether the table is one module's own, and keeps records of one name and hash apart. */
bool count_table_is_of_one_module(const CountTable *table);

/* Whether its bitmaps are those of LLVM 18, which numbered test vectors in another way. */
bool count_table_has_old_bitmaps(const CountTable *table);

/* Two names that will be asked for. `sooner` was the `later` of an earlier call. */
void count_table_prefetch(const CountTable *table, uint64_t later, uint64_t sooner);

/* Whether several records have this name. */
bool count_table_has_namesakes(const CountTable *table, uint64_t name_hash);

/* Sets the counts of a function, which are empty if it never ran or has no record. Records of one
 * name and hash add up, unless `first_only`. Returns false if the name has only other hashes. */
bool count_table_find(CountTable *table, uint64_t name_hash, uint64_t function_hash,
                      bool first_only, FunctionCounts *counts);
