/* The makers of a site's documents, and what they share. Only this folder includes it. */
#pragma once

#include "coverage/site/coverage_site.h"
#include "coverage/site/json_writer.h"

enum {
    SITE_VERSION = 1,
    TESTS_IN_REACH_DOCUMENT = 32,
};

/* What a file adds to the documents about all files. Each is set once, by the first thread that has
 * worked it out. */
typedef struct {
    GString *function_rows;
    GArray *reach; /* see test_documents.c */
} FileMemo;

struct CoverageSite {
    SiteSubject subject;
    GPtrArray *files;          /* of FileFigures, by path; documents know them by their places */
    FileMemo *memos;           /* one for each */
    GHashTable *changed_paths; /* of the files with lost or untested lines */
    GHashTable *macro_files;   /* see macro_uses.c; made at its first use */
};

/* Appends one document. `number` is the one in its name, if it has one. */
typedef bool DocumentMaker(CoverageSite *site, guint number, GString *out, GError **error);

DocumentMaker index_document;
DocumentMaker file_document, functions_document;
DocumentMaker tests_document, line_tests_document, reach_totals_document, reach_document;
DocumentMaker patch_document, comparison_document, changes_document;

json_t *notes_to_site_json(const GPtrArray *notes);
