/* Turns a closed job into its files and its exit code. */
#pragma once

#include "coordinator/core/job.h"
#include "coverage/bundle/bundle.h"

/* Writes the job's artifacts into `folder`, replacing what an earlier try left, and returns the
 * final status. It fails with ERROR_DAMAGED if the store has lost some of the job, and otherwise
 * only where trying again may help, as on a full disk. It changes neither the job nor the store, so
 * any thread may call it. So it gives a durable job's bundle to the caller, who must store that
 * together with the status (kept_bundle.h). */
JobStatus *finish_job(const Job *job, Store *store, const char *folder, bool durable,
                      Bundle **bundle, GError **error);
