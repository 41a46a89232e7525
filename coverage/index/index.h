/* Reads a per-test index. Blocks are checked as they are needed, so any question may find damage:
 * it then answers with what it has, and index_check fails. Ask that before printing an answer. */
#pragma once

#include "coverage/index/index_format.h"
#include "coverage/index/test_set.h"

typedef struct TestIndex TestIndex;

TestIndex *index_open(const char *path, GError **error);
TestIndex *index_new(GBytes *file, const char *path, GError **error); /* takes a reference */
void index_free(TestIndex *index);                                    /* accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TestIndex, index_free)

bool index_check(const TestIndex *index, GError **error);

IndexScope index_scope(const TestIndex *index);
uint32_t index_test_count(const TestIndex *index);
const IndexedTest *index_tests(const TestIndex *index); /* in the order of their names */
const GPtrArray *index_paths(const TestIndex *index);   /* of its source files, sorted */

/* Sets `number` to the place of exactly this path in index_paths. */
bool index_find_source(const TestIndex *index, const char *path, uint32_t *number);

/* The tests of a function or a span, not yet read. It is empty if no test reaches that. */
typedef Bytes SetList;

/* Gathers tests, and reads each stored set once however many lists name it. */
typedef struct {
    TestSet *tests;
    GHashTable *seen;
} Gathering;

Gathering index_gathering(const TestIndex *index);
void gathering_clear(Gathering *gathering);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Gathering, gathering_clear)

void index_gather(TestIndex *index, SetList sets, Gathering *into);

/* Adds the ids of the sets to a GHashTable with direct keys; for an empty list, 0. */
void sets_add_ids(SetList sets, GHashTable *ids);
/* Gathers only the sets that are among such ids. Returns whether any is. */
bool index_gather_among(TestIndex *index, SetList sets, GHashTable *ids, Gathering *into);

/* Whether a test is in one of the sets. `known` is the caller's memo for that test. */
bool index_sets_have(TestIndex *index, SetList sets, uint32_t test, GHashTable *known);

/* The name is as the profile has it. Both last only for the call. */
typedef void IndexedFunctionVisitor(const char *name, SetList sets, void *context);
void index_each_function(TestIndex *index, IndexedFunctionVisitor *visit, void *context);

typedef struct {
    uint32_t first_line;
    uint32_t last_line;
    SetList sets;
} Span;

/* The rest of a line, from a column at which an outer region shows again. llvm-cov leaves that
 * region out of the line's count, so these tests may run code on the line without "reaching" it.
 * That is so for `} f();`, and for the statement after a macro that may return or abort. */
typedef struct {
    uint32_t line;
    uint32_t column;
    SetList sets;
} Tail;

typedef struct {
    GArray *functions; /* of Span, by first line; they may nest */
    GArray *lines;     /* of Span, by line; they do not overlap */
    GArray *tails;     /* of Tail, by line */
    GBytes *block;
    GBytes *tails_block;
} IndexedSource;

/* False for an index that an earlier covfarm wrote. */
bool index_has_tails(const TestIndex *index);

/* `number` is a place in index_paths. */
IndexedSource *index_source(TestIndex *index, uint32_t number);
void indexed_source_free(IndexedSource *source); /* accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(IndexedSource, indexed_source_free)

/* The place in `lines` of the first span that ends at this line or later; there may be none. */
guint indexed_source_seek(const IndexedSource *source, uint32_t line);

/* Gathers the tests of these lines. Returns whether any of them has code. */
bool index_gather_lines(TestIndex *index, const IndexedSource *source, uint32_t first_line,
                        uint32_t last_line, Gathering *into);
