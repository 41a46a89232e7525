/* Reuse, as an executor sees it. A test that is reused gives the same report as one that ran, so
 * its counts are summed, sent and committed once like any other's. In doubt, a test runs: nothing
 * here fails. Thread-safe. */
#pragma once

#include "worker/inputs/definition.h"
#include "worker/reuse/builds.h"
#include "worker/reuse/earlier_job.h"

MESSAGE_AUTOPTR(Finished)

typedef struct Reuse Reuse;

Reuse *reuse_new(const OpenJob *job, Collector *collector, BlockFetcher fetcher); /* borrows */
void reuse_free(Reuse *reuse);                                                    /* accepts NULL */

PresentBuilds *reuse_builds(const Reuse *reuse);

/* Reads and compares the builds and files that most tests will need. For llc that takes up to a
 * second, for which the first tests would all wait. Each test still checks that they have not
 * changed since. */
void reuse_read_ahead(Reuse *reuse, int cancel);

/* The earlier job's result for a test, with counts that fit the present builds. If there is none
 * that can be trusted, it returns NULL and sets `why_run`, unless the job reuses nothing. For a
 * test that --reuse-check chooses, it gives both a result and a reason. */
Finished *reuse_earlier(Reuse *reuse, const TestCase *test, const Definition *definition,
                        int cancel, char **why_run);

/* Keeps a test that has just run, if the job is reusable. Its spool has been collected. */
void reuse_keep_run(Reuse *reuse, const TestCase *test, const Definition *definition,
                    const Spool *spool, Finished *finished);

/* The report of a test under --explain. `why_run` is NULL if it would be reused. */
Finished *reuse_explanation(const TestCase *test, const char *why_run);
