/* An executor is two processes, so that no single kill leaves tests running. The one that the
 * worker started stays behind as the guardian: a subreaper that does nothing until the other ends,
 * and then kills whatever is left. If the guardian dies first, the other is told to stop. */
#pragma once

#include "shared/base/error.h"

/* Call before any thread exists. Returns only in the new process, with a descriptor that becomes
 * readable when it should stop; or -1. The guardian removes `scratch` before it exits. */
int guardian_start(const char *scratch, GError **error);

/* Kills the processes that fell to the guardian because their runner died. */
void guardian_kill_orphans(void);
