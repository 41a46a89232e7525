#pragma once

#include <jansson.h>
#include <stdbool.h>

/* Prints a finished job's problems to standard error, then its totals and the llvm-cov command to
 * run next to standard output. `profile` is NULL if none was written here. If the job ran
 * `on_farm`, each failure names its worker. */
void closing_print(const json_t *summary, const char *profile, bool on_farm);
