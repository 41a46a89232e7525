#pragma once

#include "coverage/report/figures.h"

/* Moves the earlier job's files to where the later one has them, if the two were built in different
 * checkouts. Returns a sentence that says so, or NULL if they were not. */
char *checkouts_align(Figures *before, const Figures *now);
