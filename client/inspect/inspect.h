/* What a raw profile, an indexed profile or a binary holds, as a JSON object. docs/profiles.md
 * lists its keys. */
#pragma once

#include "shared/binary/search.h"

#include <jansson.h>

typedef struct {
    const BinaryIndex *binaries; /* where to look for a profile's owners; may be NULL */
    bool list_functions;
} InspectOptions;

/* Appends a Problem for whatever is wrong with the file, and describes as much as is sound. Fails
 * only if the file cannot be read at all. */
json_t *inspect_file(const char *path, const InspectOptions *options, GPtrArray *problems,
                     GError **error);
