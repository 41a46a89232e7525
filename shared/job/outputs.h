/* The files that a finished job can give. To add one, add its row to the table in outputs.c, its
 * flag to OutputSpec, and its writer to coordinator/finish/. The options, the checks before the
 * first test, the download and the rules for replacing a file all follow from the row. */
#pragma once

#include "proto/message.h"

#include <stdbool.h>

/* In the order in which a client writes them: the summary names the profile that was written. */
typedef enum {
    OUTPUT_PROFILE,
    OUTPUT_JUNIT,
    OUTPUT_PER_TEST,
    OUTPUT_SUMMARY,
    OUTPUT_PER_MODULE,
    OUTPUT_KEPT_TESTS,
    OUTPUT_BUNDLE,
    OUTPUT_KINDS,
} OutputKind;

#define DEFAULT_PROFILE "covfarm.profdata"

typedef struct {
    const char
        *artifact; /* the name by which it is fetched; of a folder, how its files' names start */
    const char *option;
    const char *help;
    const char *media_type; /* for HTTP; NULL for plain bytes */
    size_t flag;            /* the offset of its flag in OutputSpec; 0 if every job makes it */
    char letter;            /* the option's short form, or 0 */
    bool is_folder;
    bool holds_counts; /* so an incomplete job's must not replace an earlier one */
} OutputType;

extern const OutputType output_types[OUTPUT_KINDS];

void output_request(OutputSpec *spec, OutputKind kind);
bool output_is_requested(const OutputSpec *spec, OutputKind kind);
/* A standing farm makes one even for a job that does not request it. */
bool output_has_bundle(const OutputSpec *spec);
/* Whether an artifact is that output or, for a folder, one of its files. */
bool output_has_artifact(OutputKind kind, const char *artifact);
const char *artifact_media_type(const char *artifact);

/* Where a coordinator with this state folder keeps a finished job's artifacts. */
char *artifact_folder(const char *state, uint64_t job);
