/* --rerun-failed: narrows a job to the tests that failed in an earlier one. */
#pragma once

#include "cli/options/job_options.h"
#include "client/client.h"

/* Does nothing if the option was not given. `client` is NULL where there is no farm to ask. */
bool rerun_narrow(const JobOptions *options, Client *client, JobSpec *spec, GError **error);
