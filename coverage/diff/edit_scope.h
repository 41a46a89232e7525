/* How far an edit can be felt. The tests that ran a line are not always all that its change can
 * break: a new `case` takes tests away from `default`. This reads the edit's text as C, C++, Rust
 * or Swift, and errs on the wide side. */
#pragma once

#include "coverage/diff/patch.h"

typedef enum {
    SCOPE_NOTHING,    /* only comments and spacing differ */
    SCOPE_LINES,      /* statements are replaced one for one */
    SCOPE_NEIGHBOURS, /* statements come or go, perhaps under an `if` without braces */
    SCOPE_FUNCTION,   /* control may take another way: cases, arms, handlers, blocks */
    SCOPE_UNKNOWN,    /* the preprocessor, or a comment that is left open */
} EditScope;

EditScope edit_scope(const Edit *edit);
