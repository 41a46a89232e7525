/* What a job covered, by source file. LLVM has about 5,000 files and 200,000 functions. */
#pragma once

#include "coverage/engine/measures.h"
#include "coverage/report/scope.h"

#include <jansson.h>

/* Reads an object in which each measure has "covered" and "count". An absent one is 0 of 0. */
bool shares_from_json(const json_t *object, Shares *shares);

typedef struct {
    char *path; /* absolute, on this machine */
    Shares shares;
    GHashTable *functions; /* name in the profile -> Share of its regions; empty unless asked for */
} FileFigures;

typedef struct {
    char *title; /* of the job */
    bool incomplete;
    GTree *files; /* path -> FileFigures */
} Figures;

Figures *figures_new(const char *title, bool incomplete);
void figures_free(Figures *figures); /* accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Figures, figures_free)

FileFigures *figures_file(Figures *figures, const char *path); /* added if it is not there */
GPtrArray *figures_list(const Figures *figures);               /* the files, borrowed, by path */
Shares figures_total(const Figures *figures);

void figures_restrict(Figures *figures, const Scope *scope);
void figures_move(Figures *figures, const char *from, const char *to); /* the files of a folder */

/* The saved form, which docs/report.md describes. */
json_t *figures_to_json(const Figures *figures);
bool figures_are_in(const json_t *document);
Figures *figures_from_json(const json_t *document, GError **error);
