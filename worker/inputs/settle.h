/* From what an attempt did with a path to what is recorded of it. The record describes the path as
 * it is after the attempt. That is sound only if the test, run again now, would see what it saw. */
#pragma once

#include "worker/inputs/record.h"
#include "worker/inputs/unfitness.h"
#include "worker/inputs/uses.h"

/* Adds the path to the record, unless it was a temporary file. `counted` holds the resolved paths
 * of the counted modules. The result has a reason only if the test is unfit. */
Unfitness settle_use(const Use *use, FileStates *states, GPtrArray *counted, InputRecord *record);
