/* What a job lost and gained since an earlier one. Lines are followed from the earlier sources to
 * the later ones, so a line is the same line after the code above it has been edited. */
#pragma once

#include "coverage/report/job_tests.h"

typedef struct {
    const Figures *figures;
    JobTests *tests;
} ComparedJob;

/* It borrows paths and names from both jobs. */
typedef struct {
    /* The later job ran only some of the earlier one's tests, and stands against what those
     * reached. The totals then have only lines, and there are no changes of files or functions. */
    bool is_by_tests;
    Shares before;
    Shares now;        /* with the sources of `dropped`, as if they had not run */
    GArray *files;     /* of Change */
    GArray *functions; /* of Change, where lines could not be followed; NULL if all could */

    bool has_lines;         /* neither job is a saved report. If one is, the next three are empty */
    GArray *lost;           /* of Place, the largest first: untouched lines that no longer run */
    GArray *untested;       /* likewise: new and changed lines that do not run */
    uint64_t gained;        /* untouched lines that run only now */
    GPtrArray *dropped;     /* programs that no test runs any more; for a saved report, sources */
    uint64_t dropped_lines; /* that ran in the sources which only they have */

    bool has_tests; /* both jobs list theirs. If not, the next two are empty */
    GPtrArray *added_tests;
    GPtrArray *removed_tests;
    GPtrArray *notes;
} Comparison;

/* The paths of the two jobs must be aligned, and their figures have the same scope. It fails if
 * other options narrowed them, unless the tests' own lines make up for that or `as_they_are`. It
 * fills in the `functions` of files whose lines cannot be followed. */
Comparison *comparison_new(ComparedJob before, ComparedJob now, bool as_they_are, GError **error);
void comparison_free(Comparison *comparison); /* accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Comparison, comparison_free)

/* By how many points the share of lines fell; negative if it rose. */
double comparison_drop(const Comparison *comparison);

json_t *comparison_to_json(const Comparison *comparison);
