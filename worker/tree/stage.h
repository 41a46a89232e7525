/* All that a shipped job needs before its executor starts: its tree, fetched and verified in a
 * tree copy of the cache, and the bubblewrap command that shows it at its own paths. */
#pragma once

#include "shared/net/link.h"
#include "shared/os/process.h"
#include "worker/tree/cache.h"

typedef struct {
    uint64_t job;
    const JobSpec *spec;
    const char *scratch;
    const char *spool_parent; /* may be NULL */
    const TreeCache *cache;
    Link *link;
    const int *cancelled; /* atomic */
} StageRequest;

typedef struct Stage Stage;

/* May take minutes, and needs another thread to run the default main context meanwhile. */
Stage *stage_new(const StageRequest *request, GError **error);
void stage_free(Stage *stage); /* once the executor has ended; accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Stage, stage_free)

const Wrapper *stage_wrapper(const Stage *stage);
