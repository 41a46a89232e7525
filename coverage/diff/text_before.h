/* A diff shows only some lines of a file. This finds the whole text that the diff starts from.
 * `lines` are always as from text_lines. */
#pragma once

#include "coverage/diff/patch.h"

/* From git, or from the file at `local_path`, to which the change may or may not have been applied.
 * NULL unless a text fits the hunks. */
GBytes *text_before(const ChangedFile *file, const char *local_path);

/* Where the hunks' old sides are in a text, as `patch` would find them: at their own lines, or else
 * each at the one place where it occurs. Gives for each edit its first line there, which the caller
 * frees. NULL if a hunk has no such place. */
uint32_t *edits_locate(const ChangedFile *file, const GArray *lines);

/* Those of the lines that exist, each with a '\n'. A NUL becomes a space. */
GString *lines_joined(const GArray *lines, uint32_t first_line, uint32_t count);
