/* Where the build's source files are on this machine, and which of them a report covers. */
#pragma once

#include "shared/base/error.h"

typedef struct {
    GStrv remaps; /* each FROM=TO. Any of the three may be NULL */
    GStrv only;   /* patterns, as for path_matches */
    GStrv excluded;
} Scope;

void scope_clear(Scope *scope);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Scope, scope_clear)

/* Fails if a remap is malformed. It must pass before scope_local_path. */
bool scope_check(const Scope *scope, GError **error);

/* The absolute path here of one that the build recorded. The longest FROM that fits is used. */
char *scope_local_path(const Scope *scope, const char *recorded);

/* Whether the path is, or lies under, the folder or file that the pattern names. A pattern may be a
 * glob, whose * matches slashes too. It starts from the current folder, unless it begins with * or
 * a slash. Symbolic links on either side are followed where they exist. */
bool path_matches(const char *path, const char *pattern);
bool path_matches_any(const char *path, char *const *patterns); /* which may be NULL */

bool scope_covers(const Scope *scope, const char *local_path);

/* The part of `path` after the folder and its slash, or all of it if it lies elsewhere. */
const char *path_from(const char *folder, const char *path);

/* `path` moved from one folder to another, or NULL if it is not in or under the first. */
char *path_moved(const char *path, const char *from, const char *to);
