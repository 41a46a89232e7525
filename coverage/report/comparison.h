/* What differs between two jobs' figures. */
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

/* Moves the earlier job's files to where the later one has them, if the two were built in different
 * checkouts. Returns a sentence that says so, or NULL if they were not. */
char *comparison_align(Figures *before, const Figures *now);

/* Both return arrays of Change: by kind, then the largest first. */
GArray *comparison_of_files(const Figures *before, const Figures *now);

/* Names are demangled. Those that then read the same are one function,
 * so a Rust function stays itself when its crate's hash changes. */
GArray *comparison_of_functions(const Figures *before, const Figures *now);
