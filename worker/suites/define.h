/* The definitions of tests, for worker/inputs/inputs.h. */
#pragma once

#include "worker/executor/attempt.h"
#include "worker/inputs/definition.h"

/* The definition of a test of an open suite. `suite` is what the SuiteType's `open` returned, and
 * `recipe` is as for its `run`. It starts no process and never fails: a test that cannot be defined
 * gets an obstacle. Thread-safe. */
Definition *suite_define(const JobSpec *job, void *suite, const char *recipe);

/* For a SuiteType's `define`: adds a program as attempt_run would start it. */
void define_program(Definition *definition, const Program *program);

/* Likewise, for a test that this machine's copy of the suite lacks. */
void define_unknown(Definition *definition);
