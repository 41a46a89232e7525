/* Tells the sources that a tool wrote from those that people wrote. */
#pragma once

#include "coverage/report/figures.h"

/* Sets is_generated of the files that match a pattern, and of those whose first lines say so in a
 * comment. It reads only the start of each text. `patterns` may be NULL. */
bool figures_mark_generated(Figures *figures, char *const *patterns, GError **error);

void figures_drop_generated(Figures *figures);
