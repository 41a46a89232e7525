/* Decides who runs what. Workers pull: each poll gives a worker's whole state, so a lost or
 * repeated one does no harm. No I/O beyond the store; the time is the farm's. */
#pragma once

#include "coordinator/core/farm.h"

/* Renews the worker's leases and takes back what it no longer holds. Takes the poll over. */
void scheduler_hear(Farm *farm, Worker *worker, Poll *poll);

/* The answer to the worker's latest poll, with a shard if there is one for it. NULL if there is
 * nothing to say, unless `must_answer`. */
Grant *scheduler_answer(Farm *farm, Worker *worker, bool must_answer);

/* Asks busy workers to give up unstarted tests, for those that scheduler_answer left idle. */
void scheduler_rebalance(Farm *farm);
