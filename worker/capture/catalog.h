/* The modules that a job's tests have used on this machine. Each one that counts is stored under
 * <scratch>/modules before it is returned. Thread-safe. An error in PROFILE_ERROR is the profile's
 * fault, and any other is the machine's. */
#pragma once

#include "shared/profile/counter_sum.h"
#include "worker/capture/spool_root.h"

/* Immutable, and borrowed from the catalog. */
typedef struct {
    Module *whole;
    Module *counted;      /* what --only-source leaves of it; NULL if it is left out */
    const char *left_out; /* why; empty if it counts */
    char *path;           /* empty if its file was not found */
    char *build_id;
    char *profile_name; /* the one compiled in, or NULL */
    unsigned llvm_major;
    bool is_correlated;
    GAsyncQueue *spare_sums; /* all zero */
} KnownModule;

/* For a module that counts. The caller adds the counts. */
ModuleUse *known_module_use(const KnownModule *known, uint64_t processes);

typedef struct Catalog Catalog;

Catalog *catalog_new(const OpenJob *job, const Settings *settings,
                     SpoolRoot *root); /* borrows all */
void catalog_free(Catalog *catalog);   /* accepts NULL */

/* The module of a profile in a raw file. `suspects` are the programs known to have run. */
const KnownModule *catalog_of_raw(Catalog *catalog, const RawProfile *raw,
                                  const GPtrArray *suspects, GError **error);

/* The module at `path`, whose records and names the capture library has put into a template. The
 * template is read once, and emptied. */
const KnownModule *catalog_of_template(Catalog *catalog, const char *template_file,
                                       const char *path, GError **error);

/* The module at `path`, which no process need have run. `version` is as for binary_raw_template.
 * Fails unless the module counts, and was there before the job began. */
const KnownModule *catalog_of_file(Catalog *catalog, const char *path, uint64_t version,
                                   GError **error);

/* Every KnownModule so far. */
GPtrArray *catalog_list(Catalog *catalog);
