/* For --reusable: holds back a delta until the store has the blocks that its tests are kept in.
 * They travel as sources do, so a block that an earlier job has brought does not travel again. */
#pragma once

#include "coordinator/core/farm.h"

/* Call it after commit_mappings, which stores the blocks that came with the delta. Returns the
 * answer to the worker if one is still missing, and otherwise NULL. */
Receipt *commit_reusable(const Farm *farm, Job *job, const Delta *delta, const Results *results);
