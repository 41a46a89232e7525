/* Saves the counts that LLVM's runtime loses when a process does not end in exit. */
#pragma once

#include "worker/capture/preload/image.h"

/* Sets up what the job's --abrupt-exits needs. Called when a module that counts has started. */
void rescue_arm(const Settings *settings);

/* Tells the collector of an image's load, and of what would keep it from being rescued. */
void rescue_announce(const Image *image);

/* Safe in a signal handler and in a child of vfork. `certain` says that the process cannot go on.
 */
void rescue(Ending ending, bool certain);

/* The process goes on after a rescue, so those counts are not its last. Keeps errno. */
void rescue_was_premature(void);

/* To be called around anything that copies the process. libc's `fork` calls them by itself. */
void rescue_before_fork(void);
void rescue_after_fork_in_child(void);

/* Calls a function with each live image, made busy, unless this is a child of vfork. */
void rescue_visit_images(void (*visit)(Image *));
