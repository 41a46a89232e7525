/* The patch that leads from one job's sources to another's. A farm has no checkout to take a diff
 * from, but its bundles have both texts. */
#pragma once

#include "coverage/diff/patch.h"
#include "coverage/report/figures.h"

/* The paths of the two jobs must be aligned, and the patch has those of `now`. Generated sources
 * are left out. `notes` is told of the sources for which the patch may be wrong. */
Patch *patch_of_jobs(const Figures *before, const Figures *now, GPtrArray *notes, GError **error);
