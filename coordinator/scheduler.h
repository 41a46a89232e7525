/* Decides who runs what. Workers pull: each poll gives a worker's whole state, so a lost or
 * repeated one does no harm. No I/O; the time is the farm's. */
#pragma once

#include "coordinator/farm.h"

/* Renews the worker's leases and takes back what it no longer holds. Takes the poll over. */
void scheduler_hear(Farm *farm, Worker *worker, Poll *poll);

/* Closes the jobs that are complete, overdue or beyond every worker. */
void scheduler_review_jobs(Farm *farm);

/* The answer to the worker's latest poll, with a shard if there is one for it. NULL if there is
 * nothing to say, unless `must_answer`. */
Grant *scheduler_answer(Farm *farm, Worker *worker, bool must_answer);

/* Asks busy workers to give up unstarted tests, for those that scheduler_answer left idle. */
void scheduler_rebalance(Farm *farm);

/* Why nobody runs the job, if a person has to do something about it. Otherwise NULL. */
char *scheduler_waiting_for(const Farm *farm, const Assignment *assignment);
