/* What a finished job says of reuse, and what it keeps for the next. */
#pragma once

#include "coordinator/core/farm.h"
#include "coordinator/finish/finishing.h"

/* The summary's object: which job was reused, and why each of the other tests ran. */
json_t *reuse_summary(const Finishing *finishing);

/* Answers a worker's request for a block of the job that its own job reuses. */
Reply *reuse_fetch_block(const Farm *farm, const BlockFetch *fetch);

/* Gathers the kept tests from the store. Returns their blocks, the index among them, and names the
 * index in the summary and in the job's status. A test that lacks a block is not kept. */
BlockSet *reuse_gather_kept(Finishing *finishing, json_t *summary);
