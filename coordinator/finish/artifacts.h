/* The files that a finished job leaves in the coordinator's state folder. */
#pragma once

#include "coordinator/store/store.h"
#include "shared/job/outputs.h"

bool artifact_is_listed(const JobStatus *status, const char *name);
/* Maps an artifact that the status lists. Fails with ERROR_DAMAGED if the file is gone, or if with
 * `verify` it does not have its hash. */
GBytes *artifact_map(const JobStatus *status, const char *state, const char *name, bool verify,
                     GError **error);
/* The same for the bundle of a durable job, which is in the store. It gives up to `limit` bytes
 * from `offset` on, and sets `size` to that of the whole. */
GBytes *artifact_read_bundle(const JobStatus *status, Store *store, uint64_t offset, size_t limit,
                             uint64_t *size, GError **error);
bool artifact_is_in_store(const JobStatus *status, const char *name);
Reply *artifact_fetch(Store *store, const char *state, const Fetch *fetch);

void artifacts_remove(const char *state, uint64_t job);
/* At the start, sees to the folders of jobs that the store does not have. Those of expired jobs are
 * removed. Those that it has never known, because it is new or an earlier copy, are moved to
 * STATE/orphaned, and the store's open transaction skips their numbers. */
bool artifacts_sweep(Store *store, const char *state, GError **error);
