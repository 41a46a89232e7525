#pragma once

#include <glib.h>
#include <stdbool.h>

/* Whether an absolute path is `folder` or lies under it, by their spelling alone. */
bool path_is_within(const char *path, const char *folder);
bool path_is_within_any(const char *path, const GPtrArray *folders);

/* Whether `tail` is the whole path, or its last components. */
bool path_ends_with(const char *path, const char *tail);

/* Whether a path is one of the folders or lies under one, as they are spelled or with their links
 * followed. Relative ones start from the working folder. `folders` may be NULL. */
bool path_lies_in_any(const char *path, const char *const *folders);

/* The absolute path, with the links resolved in as much of it as exists. */
char *path_resolve(const char *path);

/* Whether it is absolute, and has no ".", ".." or needless slash. */
bool path_is_plain(const char *path);

/* Whether a plain path is one that tests cannot do without, such as / or /proc. */
bool path_is_reserved(const char *path);
