#pragma once

#include <glib.h>
#include <stdbool.h>

/* Appends the path of each regular file under a folder, in the order of their names. It follows
 * links to files, but not to folders. A subfolder that cannot be read is passed over, or with
 * `strict` is an error. */
bool find_files(const char *folder, bool strict, GPtrArray *paths, GError **error);
