/* Whether a change seems to add tests in a way that tells nothing of their names: by a project's
 * own macro, a row of a table, a script or a build file. It errs on the wide side, since the only
 * cost is a run of the whole suite. */
#pragma once

#include "coverage/diff/patch.h"
#include "coverage/index/index.h"

/* `local_path` is where the file would be in this checkout. With `names_gtests`, the caller has
 * dealt with googletest's own macros. */
bool adds_unnamed_tests(const TestIndex *index, const ChangedFile *file, const char *local_path,
                        bool names_gtests);
