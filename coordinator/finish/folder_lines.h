/* A bundle's line coverage, summed by folder, in the form in which the trend stores it. It is small
 * enough to keep for thousands of jobs, since it has no files.
 *
 *     lz4 of   format, (path, covered, count)...       ULEB128 numbers and NUL-ended strings
 *
 * The format is 1. The paths are those of the bundle, sorted and ending with a slash. The first is
 * empty, and stands for all sources. */
#pragma once

#include "coverage/bundle/bundle.h"

GBytes *folder_lines_encode(const Bundle *bundle);

typedef struct {
    const char *path;
    Share lines; /* of all that is under it */
} FolderLines;

/* Visits each folder that has a line with code, and none if the bytes cannot be read. Returns
 * whether they can. The folder lasts only for the call. */
typedef void FolderVisitor(const FolderLines *folder, void *context);
bool folder_lines_each(Bytes encoded, FolderVisitor *visit, void *context);

/* Zero of zero if the folder has no such line. Returns whether the bytes can be read. */
bool folder_lines_find(Bytes encoded, const char *path, Share *lines);
