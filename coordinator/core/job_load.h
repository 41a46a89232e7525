/* Rebuilds an unfinished job from the store, and checks that nothing of it is damaged or missing.
 */
#pragma once

#include "coordinator/core/job.h"

/* Fails with ERROR_DAMAGED. Any other failure to read makes the store's next commit fail, and the
 * result may then be NULL without an error. */
Job *job_load(Store *store, uint64_t id, GError **error);
