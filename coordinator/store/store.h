/* The coordinator's durable state: every table, and the statements on them but for those of trend.h
 * and hit_set_store.h. Changes take effect together at database_commit, which also reports any
 * read or write that failed. */
#pragma once

#include "coordinator/store/database.h"
#include "proto/wire.h"
#include "shared/base/clock.h"
#include "shared/base/error.h"
#include "shared/job/outcome.h"
#include "shared/profile/module.h"

typedef Database Store;

Store *store_open(const char *path, bool durable, GError **error);

/* ---- Jobs ---- */

typedef struct {
    uint64_t id;
    Millis submitted;
    JobSpec *spec;
    bool closed;              /* it takes no more results */
    JobOutcome early_outcome; /* if it closed before every test had run */
    char *early_reason;       /* NULL otherwise */
} JobRecord;

uint64_t store_add_job(Store *store, const JobSpec *spec, uint64_t nonce, Millis now);
uint64_t store_job_with_nonce(Store *store, uint64_t nonce); /* 0 if there is none */
void store_close_job(Store *store, const JobRecord *job);

/* Also drops what only an unfinished job needs. */
void store_finish_job(Store *store, const JobStatus *status, Millis now);

bool store_lacks_job(Store *store, uint64_t id); /* false if the store cannot be read */
GArray *store_unfinished_jobs(Store *store);     /* of uint64_t, oldest first */
bool store_load_job(Store *store, uint64_t id, JobRecord *job); /* the caller owns its members */
JobStatus *store_finished_job(Store *store, uint64_t id);       /* NULL if there is none */
void store_latest_finished_jobs(Store *store, const JobFilter *filter, unsigned count,
                                FarmStatus *into);

/* Forgets finished jobs beyond the latest `count` or from before `oldest`, and the modules that
 * only they used. Returns their ids. */
GArray *store_expire_jobs(Store *store, unsigned count, Millis oldest);

void store_set_listing(Store *store, uint64_t job, Bytes packed);
Listing *store_listing(Store *store, uint64_t job); /* NULL if there is none yet */

/* ---- Leases ---- */

/* Ids never repeat. `tests` holds uint32_t indexes; none means the listing. */
uint64_t store_add_lease(Store *store, uint64_t job, uint64_t worker, const char *worker_name,
                         const GArray *tests);
void store_remove_lease(Store *store, uint64_t lease);

typedef void LeaseVisitor(uint64_t lease, uint64_t job, uint64_t worker, const char *worker_name,
                          GArray *tests, void *context);
void store_each_lease(Store *store, LeaseVisitor *visit, void *context); /* oldest first */

/* ---- Results ---- */

/* What one delta, or the coordinator itself, had to say about a job. */
typedef struct {
    uint64_t id;
    const char *worker;
    Millis time;
    uint64_t delta_bytes; /* all that the job had received by then */
    uint64_t module_bytes;
    const Results *results;
} Entry;

/* `packed` is the entry's results. `notable` says that they hold a failure or a problem. */
void store_add_entry(Store *store, uint64_t job, const Entry *entry, Bytes packed, bool notable);

typedef bool EntryVisitor(const Entry *entry, void *context); /* returns whether to go on */
void store_each_entry(Store *store, uint64_t job, EntryVisitor *visit, void *context);
void store_each_notable_entry(Store *store, uint64_t job, uint64_t after, EntryVisitor *visit,
                              void *context);
void store_gather_problems(Store *store, uint64_t job, GPtrArray *problems); /* appends copies */

/* A job's counts are the sum of all that were added. A checkpoint replaces them with that sum. */
void store_add_counts(Store *store, uint64_t job, Bytes packed);
void store_checkpoint_counts(Store *store, uint64_t job, Bytes packed);

typedef void CountsVisitor(const Counts *counts, void *context);
void store_each_counts(Store *store, uint64_t job, CountsVisitor *visit, void *context);

void store_add_audit(Store *store, uint64_t job, const AuditReference *reference);

typedef void AuditVisitor(const AuditReference *reference, void *context);
void store_each_audit(Store *store, uint64_t job, AuditVisitor *visit, void *context);

/* ---- Modules ---- */

/* Keeps the module, or its pieces, for as long as the job is kept. */
void store_keep_module(Store *store, uint64_t job, const ContentHash *id);
void store_remove_module(Store *store, const ContentHash *id);
void store_add_module_piece(Store *store, const ContentHash *id, uint64_t offset, Bytes packed);
void store_complete_module(Store *store, const ContentHash *id, uint64_t size);

/* NULL if the module is not there whole, or is not what its id says. It may also be a file
 * beside the store, named by its id: the workers of `covfarm run` hand large ones over that way. */
Module *store_module(Store *store, const ContentHash *id);
