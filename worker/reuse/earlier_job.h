/* The tests that an earlier job has kept, from bundle files or from the farm. Nothing is read until
 * it is needed, so a worker fetches only the tests that it is given. Thread-safe. */
#pragma once

#include "coverage/bundle/reuse_index.h"
#include "worker/reuse/test_block.h"

/* Gets the content of a block from the farm. NULL if it cannot, or once `cancel` is readable. */
typedef struct {
    GBytes *(*fetch)(void *context, const ContentHash *hash, int cancel);
    void *context;
} BlockFetcher;

typedef struct EarlierJob EarlierJob;

EarlierJob *earlier_job_new(const ReuseSpec *spec, BlockFetcher fetcher); /* borrows spec */
void earlier_job_free(EarlierJob *earlier);                               /* accepts NULL */

/* The entry is borrowed, and names at least one block. Otherwise `why_not` gets the reason. */
const ReuseEntry *earlier_job_find(EarlierJob *earlier, const char *test, int cancel,
                                   char **why_not);

/* The entry, with blocks or without, among those that have been read; or NULL. */
const ReuseEntry *earlier_job_entry(EarlierJob *earlier, const char *test);

/* A block as it is stored, and the test in one. Both give NULL if it is missing or damaged. */
GBytes *earlier_job_block(EarlierJob *earlier, const ContentHash *hash, int cancel);
ReusableTest *earlier_job_unpack(EarlierJob *earlier, Bytes block, int cancel);

/* One of the tests whose set of modules is the commonest, or NULL. */
ReusableTest *earlier_job_typical_test(EarlierJob *earlier, int cancel);

/* Puts a block, and its model if it has one, where the worker can send them from. */
bool earlier_job_copy(EarlierJob *earlier, Bytes block, const char *scratch, int cancel);
