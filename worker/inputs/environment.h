/* The environment variables that a test depends on: all that it gets, but for those that differ in
 * every shell or CI run and those that the job ignores. */
#pragma once

#include "proto/job.pb-c.h"
#include "worker/inputs/record.h"

/* Adds the definition's variables to the record, which borrows their names. */
void environment_record(const Definition *definition, const JobSpec *job, InputRecord *record);

/* A reason as for inputs_changed, or NULL. */
char *environment_changed(const Definition *definition, const JobSpec *job,
                          const InputRecord *earlier);
