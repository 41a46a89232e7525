/* Whether a build lets --reuse tell which of its functions have changed. */
#pragma once

#include <glib.h>

/* Adds only notes and advice, since a build that fails this check still gives exact coverage. */
void reusability_check(const GPtrArray *programs, GPtrArray *findings);
