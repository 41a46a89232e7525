/* Finds the profiles that processes wrote elsewhere because they had lost LLVM_PROFILE_FILE. They
 * are named, and never counted or deleted. Thread-safe. */
#pragma once

#include "worker/capture/settings.h"
#include "worker/capture/tally.h"

/* Matches the names that clang and rustc use when none was chosen. */
#define DEFAULT_PROFILE_NAME "default%m.profraw"

typedef struct Strays Strays;

Strays *strays_new(const Settings *settings); /* borrows settings */
void strays_free(Strays *strays);             /* accepts NULL */

/* Reports the files that a profile name stands for in a working folder, if they were written since
 * a moment and have not been reported in that state. */
void strays_report(Strays *strays, const char *folder, const char *profile_name, int64_t since_ns,
                   Tally *tally);
