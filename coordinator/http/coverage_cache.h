/* The coverage of the few finished jobs that were looked at last. Opening llc's takes the reading
 * of some 10,000 blocks, and a page asks for several documents. Thread-safe. */
#pragma once

#include "coordinator/http/query.h"
#include "coverage/site/coverage_site.h"

enum {
    COVERAGE_JOBS_KEPT = 4 /* a comparison counts as one */
};

typedef struct {
    const Query *query;       /* with a store, and a job that lists a bundle */
    const JobStatus *earlier; /* NULL, or another such job to compare it with */
    bool allows_narrowed;     /* as for comparison_new */
} CoverageChoice;

typedef struct OpenCoverage OpenCoverage;

/* Fails with ERROR_INVALID if the jobs cannot be compared or have no source. */
OpenCoverage *coverage_open(const CoverageChoice *choice, GError **error);
void coverage_release(OpenCoverage *coverage);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(OpenCoverage, coverage_release)

CoverageSite *coverage_site_of(const OpenCoverage *coverage);
