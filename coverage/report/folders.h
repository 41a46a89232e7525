/* A job's figures, summed by folder. */
#pragma once

#include "coverage/report/figures.h"

typedef struct {
    const char *path; /* borrowed from the figures. The row's own is its first `length` bytes */
    int length;       /* a folder's ends with a slash */
    int depth;        /* from 1 */
    bool is_file;
    Shares shares; /* of all that is under it */
} FolderRow;

/* The length of the folder that two absolute paths share, with its slash. */
int common_folder_length(const char *a, const char *b);

/* A FolderRow for each folder and file below the first `root_length` bytes of the paths, each
 * folder before what it holds. One that holds only a folder has no row, nor has what holds only
 * macros. `files` holds FileFigures, by path. */
GArray *folder_rows(const GPtrArray *files, int root_length);
