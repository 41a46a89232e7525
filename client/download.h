/* Getting a finished job's files, by their names in proto/wire.h. */
#pragma once

#include "client/client.h"

#include <jansson.h>

typedef struct {
    Client *client;
    const JobStatus *status;
    const char *local_state; /* the coordinator's folder, to read them from there; or NULL */
} Download;

bool download_has(const Download *download, const char *name);
GBytes *download_file(const Download *download, const char *name, GError **error); /* up to 2 GiB */
json_t *download_summary(const Download *download, GError **error);
