/* A worker process: the agent, with real sockets, executors and signals for its host. */
#pragma once

#include "shared/net/link.h"
#include "worker/core/agent.h"
#include "worker/tree/cache.h"

typedef struct {
    Link *link;
    const char *url; /* the link's, for the log */
    const char *name;
    uint32_t slots;
    Millis idle_exit;  /* NEVER to stay */
    const char *spool; /* NULL for a tmpfs */
    const TreeCache *cache;
    const char *handover; /* where a coordinator on this machine looks for modules, or NULL */
    bool lifeline;        /* see shared/os/stop.h */
} WorkerSettings;

/* Works until it is told to stop. Sets error if the result is WORKER_TURNED_AWAY. Call it once,
 * just before exiting. */
WorkerEnd worker_run(const WorkerSettings *settings, GError **error);
