/* The JSON of `covfarm status --json` and of the HTTP API. docs/reference.md describes it. */
#pragma once

#include "proto/wire.h"

#include <jansson.h>

const char *job_state_name(JobState state);
/* The word that `status` and the dashboard have for how a job ended; NULL until it is done. */
const char *job_outcome_name(const JobStatus *status);
json_t *reach_json(const Reach *reach); /* null for NULL */
json_t *job_status_json(const JobStatus *status);
json_t *farm_status_json(const FarmStatus *status);

/* Adds the job's label, its commit and whether that checkout was clean. Each may be null. */
void job_origin_to_json(const JobStatus *status, json_t *object);
