/* What is known of one job: its tests, their verdicts and the sums. All of it can be rebuilt from
 * the store. Once closed it never changes, so the thread that reduces it may share it. */
#pragma once

#include "coordinator/store/store.h"
#include "shared/profile/module_totals.h"

typedef enum {
    TEST_QUEUED,
    TEST_LEASED,
    TEST_DONE,
} TestState;

typedef struct {
    const char *name;
    const char *recipe;
    uint64_t lease;       /* that holds it, or under which it was done */
    uint32_t duration_ms; /* expected, or 0 if unknown; once done, measured */
    uint8_t state;        /* TestState */
    uint8_t verdict;      /* Verdict; NOT_RUN for one that was given up */
    uint8_t strikes;      /* how often its worker was lost */
} Test;

typedef struct {
    JobRecord record;
    Test *tests;            /* NULL until listed */
    const char *all_shards; /* as in the Listing; NULL unless it is a shard and is listed */
    uint32_t test_count;
    uint32_t done_count;
    uint32_t verdicts[VERDICT__SKIPPED + 1];
    uint64_t measured_ms; /* over the tests that are done */
    ModuleTotals *modules;
    GQueue unprepared; /* references to new modules, for the main thread to take */
    uint64_t delta_bytes;
    uint64_t module_bytes;
    uint64_t spool_peak;
    size_t checkpoint_size;
    size_t counts_since_checkpoint; /* in bytes */
    Millis next_probe_map_request;
    GStringChunk *strings;
} Job;

Job *job_new(JobRecord record); /* takes the record's members over */
Job *job_ref(Job *job);
void job_unref(Job *job); /* accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Job, job_unref)

/* Rebuilds an unfinished job. NULL if there is none; damage makes the store's next commit fail. */
Job *job_load(Store *store, uint64_t id);

void job_set_tests(Job *job, const Listing *listing);

/* Stores results and marks their tests done. `packed` is `results`; the caller has checked them. */
void job_record(Job *job, Store *store, const char *worker, const Results *results, Bytes packed,
                Millis now);

/* Stores a problem that the coordinator itself found, and frees it. */
void job_record_problem(Job *job, Store *store, Problem *problem, Millis now);

/* Stores counts and adds them to the sums. `modules` has one for each use, or NULL if that was left
 * out; the caller has checked the counts against them. */
void job_add_counts(Job *job, Store *store, const Counts *counts, Module *const *modules,
                    Bytes packed);

/* What to expect of a test that has no recorded time. */
Millis job_typical_duration(const Job *job);
