/* What people read: the totals, the table by folder, and what changed since an earlier job. */
#pragma once

#include "coverage/report/figures.h"
#include "coverage/report/page.h"

typedef struct {
    const Figures *now;    /* with at least one file */
    const Figures *before; /* this and the changes are NULL if there is no comparison */
    const GArray *changed_files;
    const GArray *changed_functions;
    int depth; /* of the table by folder; 0 for as deep as fits a screen */
    bool with_files;
    int top; /* the most rows in a table of changes; 0 for all */
} Report;

void report_write(const Report *report, const Page *page);
