/* Where the user wants a finished job's files. */
#pragma once

#include "client/kept_folders.h"
#include "shared/base/error.h"
#include "shared/job/outputs.h"

typedef struct {
    char *paths[OUTPUT_KINDS]; /* each is NULL if it is not wanted */
    const char *local_state;   /* the coordinator's folder, if the files can be read from there */
    bool interrupted;          /* so that what was counted replaces no earlier profile */
    KeptFolders kept;          /* what was written for --keep-failed */
} Outputs;

void outputs_clear(Outputs *outputs);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Outputs, outputs_clear)

/* Asks the job for each output that has a path. */
void outputs_request(const Outputs *outputs, OutputSpec *spec);

/* Call one of these, once. The first claims the paths (see client/claims.h); the second also tells
 * whether each could be written. */
bool outputs_claim(const Outputs *outputs, GError **error);
bool outputs_check(const Outputs *outputs, GError **error);
