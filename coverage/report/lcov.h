/* A tracefile in lcov's format, for genhtml and coverage services. */
#pragma once

#include "coverage/bundle/bundle.h"
#include "coverage/report/figures.h"

/* Writes the files of the bundle that `figures` has. The caller checks `out` for write errors. */
bool lcov_write(const Bundle *bundle, const Figures *figures, FILE *out, GError **error);
