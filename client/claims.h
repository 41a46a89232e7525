/* The files that this process's command reads and writes, so that no output replaces an input or
 * another output, however their paths are spelled. Of two claims that clash, the later one fails.
 * A NULL path, a pipe and a device clash with nothing. */
#pragma once

#include "shared/base/error.h"

/* `role` is a literal that completes "FILE is ...". Only a file that exists can be lost. */
bool claim_input(const char *path, const char *role, GError **error);

bool claim_output(const char *path, GError **error); /* a file or a folder */

/* For the few inputs that one certain output is meant to replace. Either may be NULL. */
bool is_same_file(const char *a, const char *b);

/* Makes the folder if need be. Whether a file could then be written in it. */
bool check_writable_folder(const char *folder, GError **error);
