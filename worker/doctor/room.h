#pragma once

#include <glib.h>
#include <stdint.h>

/* Checks that spools can be made under `parent` (NULL means the usual place), and that there is
 * room for one in each slot. Findings are as in doctor.h. */
void room_check(const char *parent, uint64_t spool_size, unsigned slots, GPtrArray *findings);
