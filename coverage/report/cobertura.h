/* Cobertura's XML, which GitLab, Jenkins and Azure Pipelines read. */
#pragma once

#include "coverage/report/figures.h"

/* A folder is a package and a file is a class. Names start from `root`, unless a file lies outside
 * it. The caller checks `out` for write errors. */
bool cobertura_write(const Figures *figures, const char *root, FILE *out, GError **error);
