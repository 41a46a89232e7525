/* How many of each function's regions ran. llvm-cov tells that only among all the regions
 * themselves, which for a compiler is gigabytes of JSON, so it is worked out from the mapping. */
#pragma once

#include "coverage/report/figures.h"
#include "coverage/report/subject.h"

/* Fills in the functions of the files that `figures` has. `binaries` holds Binary. */
bool functions_measure(const Subject *subject, const GPtrArray *binaries, const Scope *scope,
                       Figures *figures, GError **error);
