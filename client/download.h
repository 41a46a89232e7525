/* Getting a finished job's files, which shared/job/outputs.h names. */
#pragma once

#include "client/client.h"
#include "coverage/bundle/bundle.h"
#include "shared/job/outputs.h"

#include <jansson.h>

typedef struct {
    Client *client;
    const JobStatus *status;
    const char *local_state; /* the coordinator's folder, to read them from there; or NULL */
} Download;

bool download_has(const Download *download, OutputKind kind);
GBytes *download_file(const Download *download, const char *name, GError **error); /* up to 2 GiB */
json_t *download_summary(const Download *download, GError **error);

/* The job's bundle. If the farm knows only the hash of a source, and this machine has that very
 * text at the same path, the bundle gets it from here. */
Bundle *download_bundle(const Download *download, GError **error);
