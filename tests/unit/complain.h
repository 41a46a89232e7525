/* How the simulation and the benchmarks' helper programs end on an error. */
#pragma once

#include <glib.h>
#include <stdlib.h>

static inline int complain(const GError *error) {
    g_printerr("%s\n", error->message);
    return EXIT_FAILURE;
}
