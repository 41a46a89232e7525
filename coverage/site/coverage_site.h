/* What the coverage browser shows of one job, as documents that are made when they are asked for.
 * Each has a name such as "index" or "files/12", and docs/browser.md describes them all. The pages
 * in web/coverage/ read the same documents from a coordinator and from a folder of static files.
 * Any thread may ask. */
#pragma once

#include "coverage/diff/patch.h"
#include "coverage/report/comparison.h"
#include "coverage/report/patch_coverage.h"
#include "shared/base/embedded.h"

/* The pages, with the libraries that they use. */
extern const EmbeddedFile coverage_pages[];

/* The folder in which index.html looks for the other files. */
#define SITE_FOLDER "covfarm-site"

/* All borrowed, for as long as the site lasts. */
typedef struct {
    const Figures *now; /* with a bundle, and at least one file */
    JobTests *tests;
    const Figures *before; /* this and the next are NULL without a comparison */
    const Comparison *comparison;
    const Patch *patch; /* this and the next may be NULL; a comparison then gives the patch */
    const PatchCoverage *patch_coverage;
} SiteSubject;

typedef struct CoverageSite CoverageSite;

CoverageSite *coverage_site_new(const SiteSubject *subject);
void coverage_site_free(CoverageSite *site); /* accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CoverageSite, coverage_site_free)

/* The names of all documents, in two rounds. Those of round 0 are each about one file, the largest
 * file first. Those of round 1 are about all files, and are quick to make after round 0. */
GPtrArray *coverage_site_names(const CoverageSite *site, int round);

typedef enum {
    DOCUMENT_PLAIN,
    DOCUMENT_ZLIB,
} DocumentForm;

/* Fails with ERROR_INVALID if there is no such document, and otherwise if the bundle is damaged. */
GBytes *coverage_site_document(CoverageSite *site, const char *name, DocumentForm form,
                               GError **error);

bool document_is_json(const char *name); /* or else it is the text of a source */
