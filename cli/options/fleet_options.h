/* The coordinator's --fleet options. */
#pragma once

#include "coordinator/fleet/fleet.h"

/* They last as long as the process, as the fleet does. */
GOptionGroup *fleet_options_group(void);

/* After parsing. Sets `settings` to NULL if no fleet was asked for; else fits the policy to it. */
bool fleet_options_settings(const FleetSettings **settings, FarmPolicy *policy, GError **error);
