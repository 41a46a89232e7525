/* Which code asks for the number of its own line, so that even a new comment above it changes what
 * it does. It may spell __LINE__ itself, use a macro that does, or call a function that takes its
 * caller's place. Definitions are read from a source and from all that it includes, in every branch
 * of their #if.
 *
 * The standard assertions are left out, and so are macros such as llvm_unreachable. They tell their
 * line only as they end the program, and by the counts nearly every test runs some of them. */
#pragma once

#include "coverage/diff/outline.h"
#include "coverage/query/project_files.h"

typedef enum {
    ASKING_NOT,
    ASKING_PERHAPS, /* it seems to use a macro, whose definition is not known */
    ASKING_SURELY,
} Asking;

typedef struct LineAskers LineAskers;

/* The arguments are those of project_files_new. It borrows the first two. */
LineAskers *line_askers_new(const TestIndex *index, const Bundle *bundle, const char *top);
void line_askers_free(LineAskers *askers); /* accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(LineAskers, line_askers_free)

/* One for each of a source's lines, which are as from text_lines. The caller frees them. */
Asking *line_askers_find(LineAskers *askers, const char *path, const GArray *lines);
