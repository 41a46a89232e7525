/* The coordinator's durable state: every table, and the statements on them but for those of
 * trend.h, hit_set_store.h, failure_store.h and block_store.h. Changes take effect together at
 * database_commit, which also reports any read or write that failed. What a result depends on has a
 * checksum: see database_was_sound. */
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
    uint64_t nonce; /* random, from the submitter */
    Millis submitted;
    JobSpec *spec;
    bool closed;              /* it takes no more results */
    JobOutcome early_outcome; /* if it closed before every test had run */
    char *early_reason;       /* NULL otherwise */
} JobRecord;

void job_record_clear(JobRecord *job);
/* What JobStatus.identity is for the job with this nonce. */
uint64_t job_identity(uint64_t nonce);
/* The final status of a job that cannot be read. `cause` completes "because ...". */
JobStatus *damaged_job_status(uint64_t id, const char *cause);

uint64_t store_add_job(Store *store, const JobSpec *spec, uint64_t nonce, Millis now);
uint64_t store_job_with_nonce(Store *store, uint64_t nonce); /* 0 if there is none */
void store_close_job(Store *store, const JobRecord *job);

void store_set_final_status(Store *store, const JobStatus *status, Millis now);
void store_drop_working_data(Store *store, uint64_t job); /* what only an unfinished job needs */

uint64_t store_latest_job_number(Store *store); /* that was given out or skipped; 0 if none */
void store_skip_job_numbers(Store *store, uint64_t up_to);

bool store_lacks_job(Store *store, uint64_t id); /* false if the store cannot be read */
GArray *store_unfinished_jobs(Store *store);     /* of uint64_t, oldest first */
bool store_load_job(Store *store, uint64_t id, JobRecord *job); /* the caller owns its members */
JobStatus *store_finished_job(Store *store, uint64_t id);       /* NULL if there is none */
void store_latest_finished_jobs(Store *store, const JobFilter *filter, unsigned count,
                                FarmStatus *into);

/* The latest complete job that the job's label had when the job was submitted; 0 if none is left.
 * One that was narrowed, and not as this job is, serves only if there is no other. */
uint64_t store_previous_job(Store *store, const JobStatus *job);

/* Forgets finished jobs beyond the latest `count` or from before `oldest`, and the modules and
 * blocks that only they used. Returns their ids. */
GArray *store_expire_jobs(Store *store, unsigned count, Millis oldest);

void store_set_listing(Store *store, uint64_t job, Bytes packed);
Listing *store_listing(Store *store, uint64_t job); /* NULL if there is none yet */

/* ---- Leases ---- */

/* Ids never repeat. `tests` holds uint32_t indexes; none means the listing. */
uint64_t store_add_lease(Store *store, uint64_t job, uint64_t worker, const char *worker_name,
                         const GArray *tests);
/* Makes later ids larger than any that were given out before `now`, even if this file is an earlier
 * copy that knows nothing of them. */
void store_skip_lease_ids(Store *store, Millis now);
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
    uint64_t held_for; /* see below */
    const Results *results;
} Entry;

/* `packed` is the entry's results. `notable` says that they hold a failure, a flaky test or a
 * problem. */
void store_add_entry(Store *store, uint64_t job, const Entry *entry, Bytes packed, bool notable);

typedef bool EntryVisitor(const Entry *entry, void *context); /* returns whether to go on */
void store_each_entry(Store *store, uint64_t job, EntryVisitor *visit, void *context);
void store_each_notable_entry(Store *store, uint64_t job, uint64_t after, EntryVisitor *visit,
                              void *context);
void store_gather_problems(Store *store, uint64_t job, GPtrArray *problems); /* appends copies */

/* A job's counts are the sum of all that were added with a `held_for` of 0. Any other value is a
 * worker whose failures may yet be taken back (coordinator/core/held_failures.h). Each row says how
 * many tests it sums, so that a missing row is noticed. */
void store_add_counts(Store *store, uint64_t job, uint64_t held_for, uint32_t tests, Bytes packed);
/* Replaces all the rows with that `held_for` by their sum. */
void store_replace_counts(Store *store, uint64_t job, uint64_t held_for, uint32_t tests,
                          Bytes packed);
/* `tests` is -1 in a row that the first release wrote. */
typedef void CountsVisitor(const Counts *counts, int64_t tests, void *context);
void store_each_counts(Store *store, uint64_t job, uint64_t held_for, CountsVisitor *visit,
                       void *context);

void store_each_held_entry(Store *store, uint64_t job, uint64_t worker, EntryVisitor *visit,
                           void *context);
void store_drop_held(Store *store, uint64_t job, uint64_t worker);
void store_release_held(Store *store, uint64_t job,
                        uint64_t worker); /* its rows become the job's own */

void store_add_audit(Store *store, uint64_t job, uint64_t held_for,
                     const AuditReference *reference);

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

/* A ModuleMapping arrives as a module does, but is kept only until the job has its bundle. The
 * second gives its encoding, or NULL. */
void store_keep_mapping(Store *store, uint64_t job, const ContentHash *id);
GBytes *store_mapping(Store *store, const ContentHash *id);
