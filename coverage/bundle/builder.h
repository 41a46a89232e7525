/* Makes the bundle of one job from its modules' mappings and counts. It opens no file. Add the
 * modules, then the sources that they ask for, and finish. It uses every CPU. */
#pragma once

#include "coverage/bundle/bundle.h"
#include "coverage/bundle/module_functions.h"

typedef enum {
    BUNDLE_TOTALS_ONLY, /* of each file; it can neither be written nor asked for coverage */
    BUNDLE_IN_MEMORY,   /* complete, but not compressed */
    BUNDLE_TO_KEEP,
} BundlePurpose;

typedef struct {
    const char *name; /* for messages */
    BundlePurpose purpose;
    PathMapper *map; /* may be NULL. A function that is defined in a file left out goes too */
    const void *map_context;
} BundleSettings;

typedef struct BundleBuilder BundleBuilder;

BundleBuilder *bundle_builder_new(const BundleSettings *settings);
void bundle_builder_free(BundleBuilder *builder); /* accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BundleBuilder, bundle_builder_free)

typedef struct {
    const char *path;
    const char *build; /* as from binary_build */
    Bytes file_lists;  /* the section __llvm_covmap */
    Bytes functions;   /* and __llvm_covfun */
    /* In place of those two, if the caller has read them already. The builder takes it over. */
    ModuleFunctions *read;
    Bytes names[2];   /* packed: __llvm_prf_names and __llvm_covnames */
    Module *named_by; /* in place of the first, since it may have unpacked them; or NULL */
    /* The module's own, or those of a profile. Modules that share a profile's table share its
     * records too, and each record counts once. */
    CountTable *counts;
    /* With a profile's table: the name hashes that the module has several records of, as direct
     * keys. It may be NULL. */
    GHashTable *namesakes;
} ModuleInput;

/* Borrows `functions`, `named_by` and `counts` until the builder is freed. After a failure, only
 * free it. */
bool bundle_builder_add_module(BundleBuilder *builder, const ModuleInput *module, GError **error);

/* The sources of the modules so far that have not been added: mapped paths, borrowed. */
GPtrArray *bundle_builder_missing_sources(const BundleBuilder *builder);

/* Takes a reference to the text, which is NULL if it could not be read. `is_newer` is as in
 * BundleFile. A path that no module has is ignored. */
void bundle_builder_add_source(BundleBuilder *builder, const char *path, GBytes *text,
                               bool is_newer);

/* The same for a text that is known, but is to stay out of the bundle. */
void bundle_builder_add_source_hash(BundleBuilder *builder, const char *path,
                                    const ContentHash *text, bool is_newer);

/* The same for a text that is a block already, which is not packed a second time. */
void bundle_builder_add_source_block(BundleBuilder *builder, const char *path, const Block *text,
                                     bool is_newer);

/* Adds a sentence that says which figures may be wrong. */
void bundle_builder_warn(BundleBuilder *builder, const char *warning);

/* Any of them may be absent. */
typedef struct {
    const json_t *summary;
    const BundleTest *tests;
    size_t test_count;
    Bytes index; /* the file of a per-test index */
} JobInput;

/* Fails if a mapping is damaged. The bundle borrows nothing. After this, only free the builder. */
Bundle *bundle_builder_finish(BundleBuilder *builder, const JobInput *job, GError **error);
