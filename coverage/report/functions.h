/* How many of each function's regions ran, which a comparison and a saved report need. */
#pragma once

#include "coverage/bundle/bundle.h"
#include "coverage/report/figures.h"

/* Fills in the functions of the files that both have. */
bool functions_measure(const Bundle *bundle, Figures *figures, GError **error);
