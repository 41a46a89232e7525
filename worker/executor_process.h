/* A worker's end of one executor process. Used from the default main context, where its handlers
 * run too; a thread of its own reads the reports, so neither side can block the other. */
#pragma once

#include "proto/executor.pb-c.h"
#include "proto/wire.h"
#include "shared/base/clock.h"
#include "shared/net/link.h"
#include "worker/tree/cache.h"

typedef struct ExecutorProcess ExecutorProcess;

typedef struct {
    void (*report)(void *context, uint64_t job, Report *report); /* the report is borrowed */
    void (*end)(void *context, uint64_t job, const char *how);   /* unasked; close it then */
    void *context;
    const char *spool_parent; /* may be NULL */
    const TreeCache *cache;
    Link *link; /* for fetching shipped trees, and the tests of an earlier job */
} ExecutorProcessOwner;

/* Starts an executor and has it open the job. A failure to do so comes as the executor's end. If
 * the job's tree was shipped, that is fetched first, and orders wait meanwhile. */
ExecutorProcess *executor_process_open(const ExecutorProcessOwner *owner, const JobOffer *offer,
                                       Millis began);

const char *executor_process_scratch(const ExecutorProcess *process);
void executor_process_order(ExecutorProcess *process, const Order *order);

/* No handler is called after this. The executor kills its tests and cleans up meanwhile. */
void executor_process_close(ExecutorProcess *process);

/* How many executors have yet to end. */
unsigned executor_process_count(void);
