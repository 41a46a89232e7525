/* The definitions of a lit suite's tests, and the tracing of lit's own work for them.
 * lit/covfarm_inputs.py is the other side. Thread-safe. */
#pragma once

#include "proto/job.pb-c.h"
#include "worker/inputs/definition.h"

typedef struct LitInputs LitInputs;

LitInputs *lit_inputs_new(const JobSpec *job);
void lit_inputs_free(LitInputs *inputs);

/* Takes the driver's environment over, and adds the tracing library if the job traces inputs. */
GStrv lit_inputs_environment(const LitInputs *inputs, GStrv env);

/* The first call asks the driver on its socket, so a job that never calls this pays nothing. */
void lit_inputs_define(LitInputs *inputs, int driver, const char *test, Definition *definition);
