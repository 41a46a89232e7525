/* GitHub's workflow commands, which mark lines in a pull request when a step prints them. */
#pragma once

#include "coverage/report/report.h"

/* Warns of the patch's missed lines and of lost lines, and gives notice of branches taken one way.
 * Paths start from `root`; a place outside it is left out. The caller checks `out` for errors. */
void annotations_write(const Report *report, const char *root, FILE *out);
