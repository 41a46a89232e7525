#pragma once

#include <glib.h>
#include <stdbool.h>

typedef void ParallelTask(size_t number, void *context);

/* Runs the tasks 0 to count - 1 on every usable CPU, starting them in order, and waits for all. */
void parallel_for(size_t count, ParallelTask *task, void *context);

/* For tasks that each had a place for an error: passes on the first and frees the others. Returns
 * whether there was none. */
bool propagate_first_error(GError **errors, size_t count, GError **error);
