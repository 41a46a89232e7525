/* What people read: the table by folder, the patch, and what changed since an earlier job. */
#pragma once

#include "coverage/report/comparison.h"
#include "coverage/report/patch_coverage.h"

enum {
    LONGEST_COMMENT = 65000 /* in bytes. GitHub takes 65,536 characters */
};

typedef struct {
    const Figures *now;    /* with at least one file */
    const char *root;      /* as from figures_root */
    const JobTests *tests; /* of that job; NULL if there is neither a comparison nor a patch */
    const Figures *before; /* this and the next three are NULL if they were not asked for */
    const Comparison *comparison;
    const PatchCoverage *patch;
    const GArray *never_run; /* of Place */
    int depth;               /* of the table by folder; 0 for as deep as fits a screen */
    bool with_files;
    int top; /* the most rows in a list; 0 for all */
} Report;

/* The caller checks `out` for write errors. */

/* The patch comes last, where a terminal still shows it. */
void report_write_text(const Report *report, FILE *out);

/* Only what the figures leave out or may have wrong, for when another output takes their place. */
void report_write_notes(const Report *report, FILE *out);

/* The patch comes first, and the tables are cut to fit LONGEST_COMMENT. */
bool report_write_markdown(const Report *report, FILE *out, GError **error);

/* The first tests of a lost place that has `tests`, and what has become of each. */
char *report_former_tests(const Report *report, const Place *place);
