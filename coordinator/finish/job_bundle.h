/* Makes a job's bundle from its sums, and from the mappings and sources that its workers sent. What
 * is missing becomes a note among the job's problems, and never changes the job's outcome. */
#pragma once

#include "coordinator/finish/finishing.h"

/* Call it when the job is judged and has its other files, but for the summary. A durable job's
 * bundle is listed in the status and left in `finishing`, for the store. Any other's is written as
 * a file, and only that can fail. */
bool job_bundle_write(Finishing *finishing, GError **error);
