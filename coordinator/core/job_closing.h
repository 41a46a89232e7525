/* Decides when a job is over. No I/O beyond the store; the time is the farm's. */
#pragma once

#include "coordinator/core/farm.h"

/* Takes the health census of each open job, and closes those that are complete, overdue or beyond
 * every worker. */
void close_jobs_that_are_over(Farm *farm);

/* Why nobody runs the job, if a person has to do something about it. Otherwise NULL. */
char *job_waiting_for(const Farm *farm, const Assignment *assignment);
