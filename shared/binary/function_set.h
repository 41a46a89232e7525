/* The functions that an indexed profile has records for, to tell without a build id which binaries
 * it is of. Make it once for many binaries: a compiler has 200,000 functions. */
#pragma once

#include "shared/binary/binary.h"
#include "shared/profile/indexed_reader.h"

/* One version of one function, as the key of a GHashTable with direct keys. */
static inline gpointer function_key(uint64_t name_hash, uint64_t function_hash) {
    return hash_key(name_hash ^ function_hash);
}

typedef struct FunctionSet FunctionSet;

FunctionSet *function_set_of(const IndexedProfile *profile);
void function_set_free(FunctionSet *set); /* accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FunctionSet, function_set_free)

/* Whether either has all the functions of the other, and they share at least one. A profile may
 * sum many modules, or be sparse. */
bool function_set_nests_with(const FunctionSet *set, Binary *binary);

/* Whether the binary has one of the functions in another version, and so is of another build. */
bool function_set_clashes_with(const FunctionSet *set, Binary *binary);
