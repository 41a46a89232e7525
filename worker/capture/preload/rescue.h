/* Saves the counts that LLVM's runtime loses when a process does not end in exit. */
#pragma once

#include "worker/capture/preload/protocol.h"

/* Sets up what the job's --abrupt-exits needs. Called when a module that counts has started. */
void rescue_arm(const Settings *settings);

/* Safe in a signal handler and in a child of vfork. `certain` says that the process cannot go on.
 */
void rescue(Ending ending, bool certain);
