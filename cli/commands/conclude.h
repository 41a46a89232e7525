/* How `run`, `submit`, `wait` and `fetch` end. Both functions report their own errors. */
#pragma once

#include "cli/exit_code.h"
#include "client/client.h"
#include "client/local_farm.h"
#include "client/outputs.h"

/* Writes a finished job's outputs, prints the closing lines, and returns the job's exit code. */
ExitCode conclude_job(Client *client, const JobStatus *status, Outputs *outputs);
/* First shows the job's progress until it is done. A stop signal ends only the waiting. */
ExitCode wait_and_conclude_job(Client *client, uint64_t job, Outputs *outputs);

/* Runs the job on a farm of its own, having noted its commit. Only `exec` gives
 * `command_interrupted`, which is read when the job is done; its command has the terminal, so no
 * progress is shown. */
ExitCode run_and_conclude_job(const LocalFarmSettings *settings, JobSpec *spec, Outputs *outputs,
                              const bool *command_interrupted);
