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

/* One side of a hunk, with its context. */
typedef struct {
    uint32_t first_line; /* of an empty side, the line that follows */
    uint32_t line_count;
    GString *text;
} HunkSide;

typedef struct {
    HunkSide old;
    HunkSide new;
} Hunk;

typedef struct {
    char *path;        /* before the change, without "a/"; a new file's is its new one */
    const char *whole; /* why `edits` do not tell it all, such as "it is renamed"; or NULL */
    GArray *edits;
    GArray *hunks;
    char *new_path; /* differs only if it is renamed; NULL if it is deleted */
    char *old_blob; /* git's name for its text before the change; may be NULL */
} ChangedFile;

GArray *edits_new(void); /* an array of Edit, which frees their texts */

typedef GPtrArray Patch; /* of ChangedFile */

Patch *patch_new(void);

/* Adds a file with no edits yet, and takes the path over. */
ChangedFile *patch_add_file(Patch *patch, char *path, const char *whole);

/* Cuts `text` into lines in place. A blank text is an empty patch; any other must hold a diff. */
Patch *patch_parse(char *text, GError **error);
