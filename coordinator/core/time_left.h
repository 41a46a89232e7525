/* How long an open job still needs. It is the remaining work shared among the slots that the job
 * has, and at least the rest of its longest test. Recorded times are scaled by how the job's
 * finished tests compared with theirs, and a test without one is taken to be typical.
 *
 * There is no estimate where that would be a mere guess: when every test has started and one
 * that runs has no recorded time, or when a test is overdue by more than all the remaining time. */
#pragma once

#include "coordinator/core/farm.h"

Millis job_time_left(const Farm *farm,
                     const Assignment *assignment); /* 0 if there is no estimate */
