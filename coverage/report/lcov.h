/* A tracefile in lcov's format, for genhtml and coverage services. */
#pragma once

#include "coverage/report/figures.h"

/* The figures must have a bundle. The caller checks `out` for write errors. */
bool lcov_write(const Figures *figures, FILE *out, GError **error);
