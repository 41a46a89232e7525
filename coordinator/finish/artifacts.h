/* The files that a finished job leaves in the coordinator's state folder. */
#pragma once

#include "coordinator/store/store.h"
#include "shared/job/outputs.h"

/* NULL unless the job is finished and lists an artifact of that name. */
char *artifact_path(Store *store, const char *state, uint64_t job, const char *name);

Reply *artifact_fetch(Store *store, const char *state, const Fetch *fetch);

/* Removes the folders of jobs that the store no longer knows. */
void artifacts_sweep(Store *store, const char *state);
