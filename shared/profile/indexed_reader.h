/* A checked, zero-copy view of an indexed profile of a version in versions.h. It borrows the
 * bytes that it was read from. Errors are in PROFILE_ERROR. */
#pragma once

#include "shared/profile/values.h"

typedef struct {
    unsigned version;
    uint64_t flags; /* PROFILE_IR... */
    uint64_t name_count;
    Bytes buckets; /* the names and their records */
    Bytes binary_ids;
    Bytes vtable_names; /* packed */
} IndexedProfile;

/* Whether the bytes begin with an indexed profile's magic number, or end within it. */
bool indexed_has_magic(Bytes file);

/* Checks every name and record. It does not read temporal traces or a memory profile. */
bool indexed_read(Bytes file, IndexedProfile *profile, GError **error);

/* The same in two steps, since the MD5 of the names takes most of the time. The second may pass
 * over the functions that never ran, for a caller to whom such a record is the same as none. */
bool indexed_read_records(Bytes file, IndexedProfile *profile, GError **error);
bool indexed_check_names(const IndexedProfile *profile, bool only_if_run, GError **error);

typedef struct {
    FunctionRecord record; /* without places */
    Bytes name;
    Bytes counters; /* a u64 for each counter */
    Bytes bitmap;
    size_t bitmap_stride; /* from one of the bitmap's bytes to the next */
    ValueBlock values;
} IndexedFunction;

/* Whether all of a function's counters, or all of its bitmap, are zero. */
static inline bool counts_are_zero(Bytes counts) {
    return counts.size == 0 ||
           (counts.data[0] == 0 && memcmp(counts.data, counts.data + 1, counts.size - 1) == 0);
}

/* A walk over the functions of a view. Start it as `IndexedWalk walk = indexed_walk(profile);`. */
typedef struct {
    IndexedFunction function;

    unsigned version;
    Reader buckets;
    Reader records; /* the rest of the current name's */
    uint64_t names_left;
    uint16_t left_in_bucket;
    bool met_uniformity; /* it has stopped at a record of code for a GPU */
} IndexedWalk;

IndexedWalk indexed_walk(const IndexedProfile *profile);
bool indexed_walk_next(IndexedWalk *walk);
