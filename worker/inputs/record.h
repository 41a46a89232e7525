/* A test's inputs as they are stored. Hashes are little-endian, and other numbers are ULEB128.
 *
 *     u8        the version, 1
 *     u64 each  the parts of the definition
 *     count     of variables, in order of name. Each: its name, a NUL, the u64 hash of its value
 *     count     of paths, in order. Each: how many bytes it shares with the one before, the rest,
 *               a NUL, twice its Aspects plus 1 if it exists, and if so a u64 digest
 *
 * Whatever alters the meaning of a hash or a digest takes a new version. */
#pragma once

#include "shared/base/bytes.h"
#include "worker/inputs/definition.h"
#include "worker/inputs/file_states.h"

typedef struct {
    const char *name;
    uint64_t hash;
} RecordedVariable;

typedef struct {
    const char *path; /* absolute, or a bare name with ASPECT_LIBRARY */
    Aspects aspects;
    bool is_missing;
    uint64_t digest;
} RecordedPath;

typedef struct {
    uint64_t parts[DEFINITION_PARTS];
    GArray *variables; /* of RecordedVariable, sorted by strcmp */
    GArray *paths;     /* of RecordedPath, likewise */
    GStringChunk *texts;
} InputRecord;

InputRecord *input_record_new(void);
void input_record_free(InputRecord *record); /* accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(InputRecord, input_record_free)

GBytes *input_record_encode(const InputRecord *record);

/* NULL if the bytes are damaged or of another version. The record may point into them. */
InputRecord *input_record_decode(Bytes encoded);
