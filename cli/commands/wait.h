#pragma once

#include "client/write_outputs.h"

/* Shows the job's progress until it is done, then writes its outputs. A stop signal ends only the
 * waiting. Reports its own errors. */
ExitCode wait_and_write_outputs(Client *client, uint64_t job, Outputs *outputs);
