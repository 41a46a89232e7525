/* The runner (runner.h) for tests that are programs to start.
 *
 *     request   folder, number of arguments, arguments..., environment...
 *     answer    "status" and a wait status, or "errno" and why the program could not be started */
#pragma once

#include "worker/executor/runner.h"

/* The argument after `covfarm executor` that selects command_runner_main. */
#define COMMAND_RUNNER_ARGUMENT "runner"

void command_runner_main(void);

/* Its context is the environment, a GStrv, in which covfarm itself is known to start. */
RunnerStarter command_runner_start;
