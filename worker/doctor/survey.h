/* What a build's executables and libraries say about the coverage that they will give. */
#pragma once

#include <glib.h>
#include <stdint.h>

/* Adds the file at `path`, or the instrumented programs and libraries under that folder. */
void survey_find(const char *path, GPtrArray *programs, GPtrArray *findings);

/* Checks each program, whether their counts can be summed, and whether an llvm-cov on this machine
 * reads them. Findings are as in doctor.h. Returns the most that one process of any of them will
 * put in the spool. */
uint64_t survey_programs(const GPtrArray *programs, GPtrArray *findings);
