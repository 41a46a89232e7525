/* A unified diff, as git, `diff -u` and Subversion write it. Text around the diffs is skipped, so a
 * mailed patch will do. */
#pragma once

#include "shared/base/bytes.h"

/* Some lines in a row that were replaced. Line numbers are those before the change. */
typedef struct {
    uint32_t first_line; /* if none is removed, the one that the new lines go before */
    uint32_t line_count;
    GString *removed;
    GString *added;
} Edit;

typedef struct {
    char *path;        /* before the change, without "a/"; a new file's is its new one */
    const char *whole; /* why `edits` do not tell it all, such as "it is renamed"; or NULL */
    GArray *edits;
} ChangedFile;

typedef GPtrArray Patch; /* of ChangedFile */

/* Cuts `text` into lines in place. A blank text is an empty patch; any other must hold a diff. */
Patch *patch_parse(char *text, GError **error);
