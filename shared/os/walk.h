#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Appends the path of each regular file under a folder, in the order of their names. It follows
 * links to files, but not to folders. A subfolder that cannot be read is passed over, or with
 * `strict` is an error. */
bool find_files(const char *folder, bool strict, GPtrArray *paths, GError **error);

/* The bytes of disk that a folder takes, with all that it holds. It follows no link below it. */
uint64_t room_taken(const char *folder);
