/* A bundle: the result of one job or several, which needs no binary, source or LLVM to be read.
 * Opening one reads only its root block, which has each file's totals. Everything else is unpacked
 * and checked when it is asked for, and fails then if it is damaged. Any thread may ask.
 *
 * blocks.h describes the file, and part_format.h the mappings and counts. The root and the tests
 * are made of ULEB128 numbers, NUL-ended strings and the hashes of other blocks:
 *
 *     root     n, n * job, n, n * (path, build), n, n * warning, n, n * file
 *     job      id, summary, tests, per-test index       each a hash, which is all zero for none
 *     file     path, flags, text, 5 * (covered, count), n, n * (module, mapping, counts, macros)
 *     tests    (name, verdict, code, milliseconds, attempts)...
 *
 * A file's flags are 1 for is_newer and 2 for has_several_texts. */
#pragma once

#include "coverage/bundle/blocks.h"
#include "coverage/engine/source.h"
#include "coverage/index/index.h"

#include <jansson.h>

typedef struct {
    ContentHash id; /* of all that the job put into its bundle; it names no block */
    ContentHash summary;
    ContentHash tests;
    ContentHash index;
} BundleJob;

typedef struct {
    const char *path;
    const char *build; /* as from binary_build */
} BundleModule;

typedef struct {
    uint32_t module;
    ContentHash mapping;
    ContentHash counts;
    ContentHash macros;
} BundlePart;

typedef struct {
    const char *path;
    Shares totals;
    ContentHash text;       /* it may be known, and the text still be kept out of the bundle */
    bool is_newer;          /* than a module that was built from it, so its lines may have moved */
    bool has_several_texts; /* in the bundles that were joined. It then has no parts or totals */
    guint first_part;
    guint part_count;
} BundleFile;

/* Callers only read it. */
typedef struct {
    char *name; /* for messages */
    GArray *jobs;
    GArray *modules;
    GPtrArray *warnings; /* sentences that say which figures may be wrong */
    GArray *files;       /* by path */
    GArray *parts;
    BlockSet *blocks;
    GStringChunk *strings;
} Bundle;

Bundle *bundle_new(const char *name); /* empty, for builder.c and join.c to fill */
void bundle_free(Bundle *bundle);     /* accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Bundle, bundle_free)

static inline bool hash_is_none(const ContentHash *hash) {
    return content_hash_equal(hash, &(ContentHash){0});
}

/* Gives the path under which a source goes into a bundle, or NULL to leave it out. */
typedef char *PathMapper(const char *path, const void *context);

/* ---- As a file, and as blocks ---- */

Bundle *bundle_open(const char *path, GError **error);
Bundle *bundle_read(GBytes *file, const char *name, GError **error); /* takes a reference */
Bundle *bundle_of_blocks(BlockSet *blocks, const ContentHash *root, const char *name,
                         GError **error); /* takes the set, even if it fails */

/* Each Block once, borrowed, with the root first. blocks_write makes a file of them, whose bytes
 * depend only on what the bundle holds. */
GPtrArray *bundle_blocks(const Bundle *bundle);

/* ---- Sources ---- */

const BundleFile *bundle_find_file(const Bundle *bundle, const char *path); /* or NULL */

SourceCoverage *bundle_coverage(const Bundle *bundle, const BundleFile *file, SourceDetail detail,
                                GError **error);

bool bundle_has_text(const Bundle *bundle, const BundleFile *file);
GBytes *bundle_text(const Bundle *bundle, const BundleFile *file, GError **error); /* if it has */

/* ---- Jobs ---- */

/* JSON's null if nothing is known of the job. */
json_t *bundle_summary(const Bundle *bundle, guint job, GError **error);

typedef struct {
    const char *name;
    const char *code; /* the suite's own word: PASS, XFAIL, TIMEOUT... */
    uint32_t verdict; /* a Verdict of proto/job.proto */
    uint32_t duration_ms;
    uint32_t attempts; /* 0 if it was reused, or did not run */
} BundleTest;

ContentHash bundle_add_tests(Bundle *bundle, const BundleTest *tests, size_t count);

/* Visits the tests of each job in turn. The test lasts only for the call. */
typedef void BundleTestVisitor(const BundleTest *test, guint job, void *context);
bool bundle_each_test(const Bundle *bundle, BundleTestVisitor *visit, void *context,
                      GError **error);

/* The per-test indexes of all its jobs as one, with the paths that the builds recorded. It fails
 * unless every job has an index. It does not borrow the bundle. */
bool bundle_has_index(const Bundle *bundle);
TestIndex *bundle_index(const Bundle *bundle, GError **error);
