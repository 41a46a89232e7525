/* The files of a project that a question can read: the texts in a bundle, the sources of an index
 * that are on this machine, and what git tracks in the local checkout. */
#pragma once

#include "coverage/bundle/bundle.h"

typedef struct ProjectFiles ProjectFiles;

/* Borrows the bundle, which may be NULL. `top` is that of the checkout. */
ProjectFiles *project_files_new(const TestIndex *index, const Bundle *bundle, const char *top);
void project_files_free(ProjectFiles *files); /* accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ProjectFiles, project_files_free)

/* The paths that `#include "name"` may mean in the file `from`. The compiler's search path is not
 * known, so they are all that end with the name, or else those in the system's usual folders. */
GPtrArray *project_files_included(const ProjectFiles *files, const char *from, const char *name);

/* The bundle's text, or else this machine's. NULL if neither has one. */
GBytes *project_files_read(const ProjectFiles *files, const char *path);
