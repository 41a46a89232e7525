#pragma once

#include "proto/message.h"
#include "shared/base/error.h"

/* The lit that runs this suite: the one that it names; or else the llvm-lit of the build tree that
 * holds its first path, one on PATH, or the newest that Debian's packages installed. */
char *lit_find_program(const SuiteSpec *spec, GError **error);
