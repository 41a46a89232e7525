#pragma once

#include <glib.h>
#include <stdbool.h>

/* Whether an absolute path is `folder` or lies under it, by their spelling alone. */
bool path_is_within(const char *path, const char *folder);
bool path_is_within_any(const char *path, const GPtrArray *folders);

/* An absolute path with the links resolved in as much of it as exists. */
char *path_resolve(const char *path);

/* Whether it is absolute, and has no ".", ".." or needless slash. */
bool path_is_plain(const char *path);

/* Whether a plain path is one that tests cannot do without, such as / or /proc. */
bool path_is_reserved(const char *path);
