#pragma once

#include "shared/bytes.h"

/* Appends the path of each regular file under a folder, in the order of their names. It follows
 * links to files, but not to folders. With `strict`, a subfolder that cannot be read is an error.
 */
bool find_files(const char *folder, bool strict, GPtrArray *paths, GError **error);

/* Orders the strings of a GPtrArray. */
int compare_string_pointers(const void *a, const void *b);
