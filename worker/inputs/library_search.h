/* The loader's search for shared libraries, which no process can trace. Every name that a process
 * of the attempt needed is taken to have been looked for in every folder that one of them searches.
 * That is more than the loader tried, and never less. */
#pragma once

#include "worker/inputs/uses.h"

/* Adds those paths to `uses`, which already has the TraceEvents. Returns a reason if the test is
 * unfit, and otherwise NULL. */
char *library_search_add(Uses *uses, const GArray *events, FileStates *states);
