/* How much of a patch the tests ran. The job must have been built with the patch applied. */
#pragma once

#include "coverage/diff/patch.h"
#include "coverage/report/job_tests.h"

typedef struct {
    const char *path; /* borrowed from the figures */
    Share lines;
} PatchFile;

typedef struct {
    char *root;      /* where the patch's paths start, among the job's */
    Share lines;     /* the new and changed lines that have code */
    GArray *files;   /* of PatchFile: those with such lines */
    GArray *missed;  /* of Place, by file and line, as are the next two */
    GArray *one_way; /* the conditions on those lines that had only one outcome */

    GPtrArray *own_tests; /* the names of those that the patch adds or changes; NULL if the job has
                             no per-test data */
    uint64_t own_lines;   /* that they reach */
    GArray *by_others;    /* the lines that ran, but in none of them; empty if there are none */
    GPtrArray *notes;
} PatchCoverage;

typedef struct {
    const Patch *patch;
    const char *top; /* of the checkout on this machine. With NULL, the patch has the job's own
                        paths and none of its tests */
    GStrv untracked; /* files of that checkout which the patch cannot show; may be NULL */
    const Scope *scope;
    const Figures *figures;
    JobTests *tests;
    const GPtrArray *new_tests; /* names that an earlier job lacks; may be NULL */
} PatchQuestion;

/* Fails if a source of the job does not have the patch's lines. It borrows the figures and tests.
 */
PatchCoverage *patch_coverage_new(const PatchQuestion *question, GError **error);
void patch_coverage_free(PatchCoverage *coverage); /* accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PatchCoverage, patch_coverage_free)

json_t *patch_coverage_to_json(const PatchCoverage *coverage);
