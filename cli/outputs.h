/* Where a finished job's files go, and getting them there. */
#pragma once

#include "cli/client.h"

#include <jansson.h>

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

/* Whether each could be written. */
bool outputs_check(const Outputs *outputs, GError **error);

/* The summary of a finished job, as the coordinator has it. */
json_t *outputs_fetch_summary(Client *client, const JobStatus *status, GError **error);

/* Writes just its profile. */
bool outputs_fetch_profile(Client *client, const JobStatus *status, const char *path,
                           GError **error);

/* Writes them and prints the closing summary. Returns the job's exit code, or reports its own
 * error. An incomplete profile never destroys the file that was there. */
ExitCode outputs_deliver(Outputs *outputs, Client *client, const JobStatus *status);
