/* What a standing farm keeps of its finished jobs, and for how long. */
#pragma once

#include "coordinator/store/store.h"

/* Call it at the start, after each job has finished, and now and then. It forgets the finished jobs
 * beyond the latest `count` or from before `oldest`, in the store's open transaction, and returns
 * their numbers. Their files are for the caller to remove once that is committed. */
GArray *retention_apply(Store *store, unsigned count, Millis oldest);
