/* The lines that a patch adds or changes, numbered as they are after it. */
#pragma once

#include "coverage/diff/patch.h"

typedef struct {
    uint32_t number;
    Bytes text; /* as from text_lines */
} AddedLine;

typedef struct {
    const char *path; /* after the change */
    GArray *lines;    /* of AddedLine, in order; there may be none */
} AddedLines;

/* An AddedLines for each file that the patch changes and does not delete, by path. They borrow from
 * the patch. A series of patches counts as one change, and a renamed file has only the lines that
 * differ, even where the patch shows it as deleted and new. */
GPtrArray *added_lines_of(const Patch *patch);

/* The first of them that the text does not have at its number, or 0. */
uint32_t added_lines_misfit(const AddedLines *added, Bytes text);
