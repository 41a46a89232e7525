/* Holds back a delta until the store has what the job's bundle needs of the delta's modules: each
 * mapping, and each of its sources. One worker at a time is asked, and only for what is missing. So
 * a source that an earlier job has brought does not travel again. */
#pragma once

#include "coordinator/core/farm.h"

/* Stores the sources that came with the delta. Returns the answer to the worker if something is
 * still missing, and otherwise NULL. Sets `error` if the delta or a mapping is malformed. */
Receipt *commit_mappings(Farm *farm, Job *job, uint64_t worker, const Delta *delta,
                         const Results *results, GError **error);
