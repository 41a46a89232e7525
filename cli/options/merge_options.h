/* The command line of `merge`. */
#pragma once

#include "shared/binary/search.h"

/* What a file that is left out does to the merge. */
typedef enum {
    FAILURE_REPORTED,
    FAILURE_FATAL,
    FAILURE_FORGIVEN,
} FailureMode;

typedef struct {
    char *output;
    GStrv paths;
    GStrv lists;
    GStrv weighted;
    GStrv search;
    char *binary_file;
    char *debug_info;
    FailureMode failure_mode;
    int threads;
    int shards;
    int indexed_version;
    gboolean sparse;
    gboolean keep_vtable_names;
    gboolean strict;
    gboolean ignore_manifests;
} MergeOptions;

void merge_options_clear(MergeOptions *options);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(MergeOptions, merge_options_clear)

bool merge_options_parse(MergeOptions *options, char **argv, GError **error);

/* The files to read, as MergeInput. Fails if the output would destroy something that is read. */
GArray *merge_options_inputs(const MergeOptions *options, GError **error);

BinaryIndex *merge_options_binaries(const MergeOptions *options, GError **error);
