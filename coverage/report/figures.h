/* What a job covered, by source file. LLVM has about 5,000 files and 200,000 functions. */
#pragma once

#include "coverage/bundle/bundle.h"
#include "coverage/report/exclusions.h"
#include "coverage/report/scope.h"

#include <jansson.h>

/* Reads an object in which each measure has "covered" and "count". An absent one is 0 of 0. */
bool shares_from_json(const json_t *object, Shares *shares);

typedef struct {
    char *path; /* absolute, on this machine */
    Shares shares;
    GHashTable *functions; /* name in the profile -> Share of its regions; empty unless asked for */
    bool is_generated;
    bool has_exclusions;      /* which `shares` already leaves out */
    const BundleFile *stored; /* NULL in a saved report */
} FileFigures;

typedef struct {
    char *title; /* of the job */
    bool incomplete;
    GTree *files;        /* path -> FileFigures */
    json_t *narrowed_by; /* as from narrowing_of; NULL if that is not known */
    GPtrArray *notes;    /* of Note */

    /* Where the lines come from; see file_detail.h. The two are borrowed. */
    const Bundle *bundle; /* NULL for a saved report */
    const Exclusions *exclusions;
    bool has_local_sources; /* the bundle was just made from a profile */
} Figures;

Figures *figures_new(const char *title, bool incomplete);
void figures_free(Figures *figures); /* accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Figures, figures_free)

FileFigures *figures_file(Figures *figures, const char *path); /* added if it is not there */
GPtrArray *figures_list(const Figures *figures);               /* the files, borrowed, by path */
Shares figures_total(const Figures *figures);
Shares figures_total_of(const Figures *figures, bool generated); /* or else of the written files */

/* The folder that holds every file, with its slash. There must be a file. */
char *figures_root(const Figures *figures);

void figures_restrict(Figures *figures, const Scope *scope);
void figures_move(Figures *figures, const char *from, const char *to); /* the files of a folder */

json_t *share_to_json(Share share);

/* The saved form, which docs/report.md describes. */
json_t *figures_to_json(const Figures *figures);
bool figures_are_in(const json_t *document);
Figures *figures_from_json(const json_t *document, GError **error);
