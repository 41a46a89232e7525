/* A command line as LLVM's tools take it: any option with one dash or two and with a value after
 * "=", true or false for a flag, and "@FILE" for the words in that file. */
#pragma once

#include "shared/base/error.h"

/* Like options_parse. */
bool llvm_options_parse(GOptionContext *context, char **argv, GError **error);
