/* What one cargo command built, as its JSON messages tell. */
#pragma once

#include "client/suites/suites.h"

typedef struct {
    GHashTable *test_names; /* from a test program's path to its target: "/tests/cli", or "" */
    GPtrArray *local;       /* the folders of packages that are given by path, and their OUT_DIRs */
    GPtrArray *foreign;     /* those of packages from a registry or from Git */
} CargoBuild;

/* Lines that are not such messages are passed over. */
CargoBuild cargo_build_read(const char *messages);
void cargo_build_clear(CargoBuild *build);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CargoBuild, cargo_build_clear)

/* Sets the suite's roots. If there are foreign packages, also sets its own sources: the workspace
 * and the local packages, less the foreign ones that lie within them. */
void cargo_build_set_folders(const CargoBuild *build, const char *workspace, const char *target,
                             SuiteSpec *spec);
