/* The files that a merge is to read. */
#pragma once

#include "shared/base/bytes.h"

typedef struct {
    char *path;
    uint64_t weight;
    bool optional; /* found in a folder, and not named like a profile */
} MergeInput;

/* An empty array of MergeInput. */
GArray *merge_inputs_new(void);

/* Adds a file, which need not exist, or all the files under a folder. `output` is passed over in
 * folders, or each merge would add the one before it. */
bool merge_inputs_add(GArray *inputs, const char *path, uint64_t weight, const char *output,
                      GError **error);

/* The same for "WEIGHT,PATH". */
bool merge_inputs_add_weighted(GArray *inputs, const char *entry, const char *output,
                               GError **error);

/* The same for each line of a file, which is "PATH" or "WEIGHT,PATH". */
bool merge_inputs_add_list(GArray *inputs, const char *list, const char *output, GError **error);
