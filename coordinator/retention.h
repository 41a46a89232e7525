/* What a standing farm keeps of its finished jobs, and for how long. */
#pragma once

#include "coordinator/store/store.h"

/* Call it at the start, after each job has finished, and now and then. It first gives the trend
 * what it needs of each new job. It then forgets the finished jobs beyond the latest `count` or
 * from before `oldest`, and returns their numbers. All that joins the store's open transaction. The
 * jobs' files are for the caller to remove once it is committed. */
GArray *retention_apply(Store *store, unsigned count, Millis oldest);
