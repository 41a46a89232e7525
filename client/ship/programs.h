/* Which of the shipped programs a worker must be able to start. A source tree is full of scripts
 * that no test runs, so they are: those that the suite names, the instrumented ones, and the
 * compiled ones beside those. */
#pragma once

#include "client/ship/snapshot.h"

/* Sets the shipment's programs and library folders, and the job's platform. */
void programs_choose(JobSpec *spec, const Inventory *inventory);
