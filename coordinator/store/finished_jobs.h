/* Goes through the finished jobs a page at a time. */
#pragma once

#include "coordinator/store/store.h"

MESSAGE_AUTOPTR(FarmStatus)

/* Appends up to `count` finished jobs that fit the filter and whose numbers are below `before`, the
 * latest first. `filter` may be NULL. Returns whether there are more. */
bool finished_jobs_before(Store *store, uint64_t before, const JobFilter *filter, unsigned count,
                          FarmStatus *into);
