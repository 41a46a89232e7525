/* Writing a finished job's outputs. What is less than the whole suite's result never destroys a
 * file: one of the two gets a spare name, PATH.earlier or PATH.partial, numbered if need be. */
#pragma once

#include "client/client.h"
#include "client/outputs.h"

#include <jansson.h>

/* Returns the job's summary, as it was written. Sets the profile's path to where that was written,
 * or to NULL. */
json_t *outputs_write(Outputs *outputs, Client *client, const JobStatus *status, GError **error);

/* Whether `path` is that output, a spare name of it, or its shard manifest. */
bool is_written_for_output(const char *output, const char *path);
