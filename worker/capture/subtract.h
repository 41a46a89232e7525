#pragma once

#include "shared/profile/counter_sum.h"

/* What is left of some encoded counts without others, never less than zero. Bitmaps are kept
 * whole, since a bit cannot count twice. Fails if either is malformed. */
GBytes *counts_subtract(Module *module, Bytes counts, Bytes taken, GError **error);
