/* Notes each program that a test starts. The library cannot enter a static or 32-bit program, or
 * one that has lost its environment; the note tells the collector whose raw file it finds, who
 * wrote none, and where to look for a stray one. */
#pragma once

#include "worker/capture/preload/spool.h"

/* Returns whether there is a file at `path`. A pid of 0 is this process. */
bool launch_note(const char *path, pid_t pid, LaunchKind kind);
