/* What a report says of whole functions. */
#pragma once

#include "coverage/report/figures.h"

/* Fills in the `functions` of these FileFigures, which a saved report and its comparison need. */
bool functions_measure(const Figures *figures, const GPtrArray *files, GError **error);

/* The Place of each function of a written source that never ran, the one with the most lines first.
 * A template is one function, which ran if any instance did. */
GArray *functions_never_run(const Figures *figures, GError **error);
