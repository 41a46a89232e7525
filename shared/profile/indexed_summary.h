/* The summary of an indexed profile, from which an optimiser takes what counts as hot. */
#pragma once

#include "shared/profile/join.h"

/* Appends the summary of either the context-sensitive functions or the others. */
void indexed_summary_write(GString *out, const GArray *functions, unsigned version,
                           bool context_sensitive);
