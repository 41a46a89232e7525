/* The files that a finished job leaves in the coordinator's state folder. */
#pragma once

#include <glib.h>
#include <stdint.h>

char *artifact_folder(const char *state, uint64_t job);
