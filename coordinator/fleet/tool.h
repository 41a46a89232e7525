/* Runs a short-lived program, such as sbatch, without holding up the main loop. */
#pragma once

#include "shared/base/clock.h"

/* Exactly one of `output` and `failure` is set. A failure names the program and quotes it. */
typedef void ToolHandler(void *context, const char *output, const char *failure);

/* argv[0] is looked for on PATH. `input` is its standard input. It is killed after `patience`.
 * The handler is called once, from the main loop, and never before this returns. */
void tool_start(const char *const *argv, GStrv env, const char *input, Millis patience,
                ToolHandler *handle, void *context);
