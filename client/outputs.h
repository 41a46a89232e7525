/* Where a finished job's files go. */
#pragma once

#include "shared/base/error.h"

#define DEFAULT_PROFILE "covfarm.profdata"

typedef struct {
    char *profile; /* each is NULL if it is not wanted */
    char *summary;
    char *junit;
    char *per_module;
    char *per_test;

    const char *local_state; /* the coordinator's folder, if the files can be read from there */
    bool interrupted;        /* so that what was counted replaces no earlier profile */
} Outputs;

void outputs_clear(Outputs *outputs);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Outputs, outputs_clear)

/* Parsing fills in `outputs`, which must outlive the context. */
GOptionGroup *outputs_group(Outputs *outputs);

GStrv outputs_paths(const Outputs *outputs); /* of those that are wanted */

/* Call one of these, once. The first claims the paths (see client/claims.h); the second also tells
 * whether each could be written. */
bool outputs_claim(const Outputs *outputs, GError **error);
bool outputs_check(const Outputs *outputs, GError **error);
