#pragma once

#include <jansson.h>

/* Prints a finished job's problems to standard error, then its totals and the llvm-cov command to
 * run next to standard output. `profile` is NULL if none was written here. */
void closing_print(const json_t *summary, const char *profile);
