/* The options of `submit` that say which files are sent to the workers. */
#pragma once

#include "client/ship/ship.h"

/* Parsing fills in `options`, which must outlive the context. */
GOptionGroup *ship_options_group(ShipOptions *options);
bool ship_options_check(const ShipOptions *options, GError **error);
