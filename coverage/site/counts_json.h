/* The counts that a page shows beside the text of a file, or of one instance of a template. */
#pragma once

#include "coverage/engine/source.h"

/* Appends the members "lines", "missed", "branches" and "conditions" to an open object. The
 * coverage has SOURCE_EVERYTHING. `parts` holds the SourcePart whose macros count too, or is NULL.
 */
void put_counts(GString *out, const SourceCoverage *coverage, const GArray *parts);
