/* The files and functions whose percentages differ between two jobs. */
#pragma once

#include "coverage/report/figures.h"

/* In the order in which a reviewer wants to hear of them. */
typedef enum {
    CHANGE_LOST,
    CHANGE_NEW,
    CHANGE_GAINED,
    CHANGE_GONE,
} ChangeKind;

typedef struct {
    ChangeKind kind;
    const char *path; /* borrowed from the figures */
    char *function;   /* NULL for a file */
    Measure measure;  /* the first one whose percentage differs */
    Share before;
    Share now;
} Change;

/* Both return arrays of Change: by kind, then the largest first. */
GArray *changes_of_files(const Figures *before, const Figures *now);

/* Of the files whose `functions` are filled in. Names are demangled. Those that then read the same
 * are one function, so a Rust function stays itself when its crate's hash changes. */
GArray *changes_of_functions(const Figures *before, const Figures *now);
