#pragma once

#include "client/outputs.h"

#include <jansson.h>

/* Prints a finished job's problems to standard error, then its totals and the llvm-cov command to
 * run next to standard output. `outputs` are as outputs_write has left them. If the job ran on a
 * farm, each failure names its worker. */
void closing_print(const json_t *summary, const Outputs *outputs);

/* Only the problems, which go to standard error. */
void closing_print_problems(const json_t *summary);
