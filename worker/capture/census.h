/* Which processes may still write into a spool. A test that runs for an hour starts millions, so
 * the collector forgets those that have ended. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct Census Census;

/* Lists the processes that exist now, under each id that they have in any PID namespace. Returns
 * NULL if /proc cannot be read. */
Census *census_take(void);
void census_free(Census *census);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Census, census_free)

/* For a process that has been heard from since. It may be a new one. Accepts a NULL census. */
void census_add(Census *census, uint32_t pid);

/* True only if the process had ended when the census was taken. All that it wrote was then in the
 * spool already. */
bool census_lacks(const Census *census, uint32_t pid);
