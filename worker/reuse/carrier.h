/* For --reuse: decides whether the code that a kept test ran is the same in the present builds, and
 * carries its counts over to them. Thread-safe. */
#pragma once

#include "worker/reuse/builds.h"
#include "worker/reuse/earlier_job.h"

#define WHY_DAMAGED "what the earlier job kept is gone or damaged"

typedef struct Carrier Carrier;

Carrier *carrier_new(EarlierJob *earlier, PresentBuilds *builds); /* borrows both */
void carrier_free(Carrier *carrier);                              /* accepts NULL */

/* Rewrites the module's counts and layout to those of the present build, and returns that build.
 * If the test must run, it returns NULL and sets `why_run`. `has_moved` is only ever set to true.
 */
const PresentBuild *carrier_carry(Carrier *carrier, ReusableModule *module, int cancel,
                                  bool *has_moved, char **why_run);

/* Does the part of that work which all tests of the module's build share. */
void carrier_read_ahead(Carrier *carrier, const ReusableModule *module, int cancel);
