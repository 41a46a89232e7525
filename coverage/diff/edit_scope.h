/* How far an edit can be felt. The tests that ran a line are not always all that its change can
 * break: a new `case` takes tests away from `default`. This reads the edit's text as C, C++ or
 * Rust, and errs on the wide side.
 *
 * An edit's own lines cannot show that it changes only comments or spacing: they may lie in a
 * string or a macro that began earlier. So that verdict needs the file's text, and a file name that
 * tells one of those languages. */
#pragma once

#include "coverage/diff/patch.h"

typedef enum {
    SCOPE_NOTHING,    /* only comments and spacing differ */
    SCOPE_LINES,      /* statements are replaced one for one */
    SCOPE_NEIGHBOURS, /* statements come or go, perhaps under an `if` without braces */
    SCOPE_FUNCTION,   /* control may take another way: cases, arms, handlers, blocks */
    SCOPE_UNKNOWN,    /* the preprocessor, or a comment or string that is left open */
} EditScope;

/* One for each of the edits, which the caller frees. `lines` are the file's before the edits, as
 * from text_lines, or NULL if they are not known. */
EditScope *edit_scopes(const char *path, const GArray *lines, const GArray *edits);
