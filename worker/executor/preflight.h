/* Whether a shipped build can run here, found out without running it. */
#pragma once

#include "proto/message.h"
#include "shared/base/error.h"

/* Call it with the job's view of the files and its environment. The error names each cause once. */
bool preflight_check(const Shipment *shipment, GError **error);
