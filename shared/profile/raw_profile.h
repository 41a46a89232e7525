/* A checked, zero-copy view of one profile in a raw file: any version in versions.h, from 32-bit
 * and 64-bit programs. A view borrows the bytes that it was read from. Errors are in PROFILE_ERROR.
 */
#pragma once

#include "shared/profile/format.h"

/* The parts of a profile that a Module is made from, as the runtime writes them, less padding. */
typedef struct {
    Bytes header;
    Bytes binary_ids;
    Bytes records;
    Bytes names;
    Bytes vtables; /* may be left out of a template */
    Bytes vtable_names;
} RawTemplate;

typedef struct {
    unsigned version;
    uint64_t flags; /* PROFILE_IR... */
    unsigned pointer_size;
    ProfileShape shape;
    RawTemplate parts;

    /* Empty in the view of a template. */
    Bytes counters;
    Bytes bitmap;
    Bytes values;

    /* It has value sites but ends before their data, as a continuous-mode file does. */
    bool lacks_values;

    /* What the records' pointers are measured against. */
    uint64_t counters_delta;
    uint64_t bitmap_delta;
    RecordOffsets offsets;
} RawProfile;

/* Fails with PROFILE_UNKNOWN_VERSION, and names the versions that covfarm reads. */
bool raw_version_check(uint64_t version, GError **error);

/* Whether the bytes begin with a raw profile's magic number. */
bool raw_file_has_magic(Bytes file);

/* Every RawProfile of a file, in order; there is at least one. A fault in any fails the whole. The
 * names are not unpacked: module_names finds damage in those. */
GArray *raw_file_read(Bytes file, GError **error);

/* A view without counts, good for all but counter_sum_add_raw. */
bool raw_profile_from_template(const RawTemplate *parts, RawProfile *raw, GError **error);

/* Whether it holds counters only, and its records are in its binary: see binary/correlate.h. */
bool raw_profile_is_correlated(const RawProfile *raw);

/* A record as the compiler lays it out, with pointers where a FunctionRecord has places. */
typedef struct {
    FunctionRecord record;
    uint64_t counter_pointer;
    uint64_t bitmap_pointer;
    uint64_t function_pointer;
} RawRecord;

/* An unknown version fails the reader. */
RawRecord raw_record_read(Reader *reader, unsigned version, unsigned pointer_size);

/* Gives a record its places, from byte offsets into the counters and the bitmap of `raw`. Returns
 * false if it does not lie within them. */
bool raw_record_place(const RawProfile *raw, FunctionRecord *record, uint64_t counter_offset,
                      uint64_t bitmap_offset);

/* A walk over the records of a view. Start it as `RawWalk walk = {.raw = raw};`. */
typedef struct {
    const RawProfile *raw;
    uint32_t done;
    FunctionRecord record;
    uint64_t address; /* of the function in the process that wrote the profile, or 0 */
} RawWalk;

bool raw_walk_next(RawWalk *walk);
