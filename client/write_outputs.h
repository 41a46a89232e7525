/* Writing a finished job's outputs. What is less than the whole suite's result never destroys a
 * file: one of the two gets a spare name, PATH.earlier or PATH.partial, numbered if need be. */
#pragma once

#include "client/client.h"
#include "client/outputs.h"

/* Also prints the closing summary. Returns the job's exit code, or reports its own error. Sets the
 * outputs' profile to where that was written, or to NULL. */
ExitCode outputs_write(Outputs *outputs, Client *client, const JobStatus *status);

/* Whether `path` is that output, a spare name of it, or its shard manifest. */
bool is_written_for_output(const char *output, const char *path);
