/* What is known of one job: its tests, their verdicts and the sums. All of it can be rebuilt from
 * the store. Once closed it never changes, so the thread that reduces it may share it. */
#pragma once

#include "coordinator/core/builds.h"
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
    bool held : 1;        /* it is done, but its failure may be taken back: see held_failures.h */
    bool has_failed : 1; /* it is not done, and the store has a failed attempt: see flaky_tests.h */
    bool is_flaky : 1;
} Test;

typedef struct {
    JobRecord record;
    Test *tests;            /* NULL until listed */
    const char *all_shards; /* as in the Listing; NULL unless it is a shard and is listed */
    uint32_t test_count;
    uint32_t done_count;
    uint32_t verdicts[VERDICT__SKIPPED + 1];
    uint32_t flaky_count;
    uint32_t reused_count;
    uint64_t measured_ms; /* over the tests that are done */
    struct {
        uint64_t recorded_ms, measured_ms;
    } paced;               /* over those of them that had a recorded time */
    uint32_t summed_tests; /* those whose counts are in `modules` */
    uint64_t output_bytes; /* of its failed attempts, as they are stored */
    bool has_cut_output;
    bool has_dropped_output; /* and has a note that says so */
    bool is_damaged;         /* counts that only the store had could not be read back */
    GHashTable *held;        /* worker id to HeldFailures */
    Builds *builds;
    ModuleTotals *modules;
    GQueue unprepared; /* references to new modules, for the main thread to take */
    uint64_t delta_bytes;
    uint64_t module_bytes;
    uint64_t spool_peak;
    size_t checkpoint_size;
    size_t counts_since_checkpoint; /* in bytes */
    Millis next_probe_map_request;
    GHashTable *lacking_sources; /* a mapping's hash to a GArray of hashes: see commit_mappings.h */
    Millis next_source_request;
    GHashTable *shared_blocks; /* hashes that the store is known to have: see commit_reusable.h */
    GStringChunk *strings;
} Job;

/* What the store holds back for one worker. */
typedef struct {
    uint64_t worker;
    uint32_t tests;
    uint32_t rows; /* of counts */
} HeldFailures;

Job *job_new(JobRecord record); /* takes the record's members over */
Job *job_ref(Job *job);
void job_unref(Job *job); /* accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Job, job_unref)

void job_set_tests(Job *job, const Listing *listing);

/* Who delivered some results. */
typedef struct {
    const char *name;  /* empty for the coordinator itself */
    uint64_t held_for; /* the worker's id if they are failures that may be taken back; else 0 */
} Origin;

/* Stores results and marks their tests done. `packed` is `results`; the caller has checked them.
 * It changes `results` to what it stores: flaky tests are marked, and once the job holds much
 * output of failures, that is cut. */
void job_record(Job *job, Store *store, Origin origin, Results *results, Bytes packed, Millis now);
/* Only marks them, as when the job is loaded. */
void job_apply_results(Job *job, const Results *results, uint64_t held_for);
/* Makes a test that is done a queued one again. */
void job_forget_result(Job *job, const TestResult *result);

/* Stores a problem that the coordinator itself found, and frees it. */
void job_record_problem(Job *job, Store *store, Problem *problem, Millis now);

/* Keeps the modules for as long as the job. There is one for each use in some counts, or NULL if
 * that was left out. */
void job_keep_modules(Job *job, Store *store, const GPtrArray *modules);
/* Stores the counts of so many tests, and adds them to the sums. The job keeps their modules, and
 * the caller has checked the counts against those. */
void job_add_counts(Job *job, Store *store, const Counts *counts, uint32_t tests, Bytes packed);
/* Adds such counts to any totals. */
void job_sum_counts(const Job *job, const Counts *counts, ModuleTotals *totals);

/* Whether it runs no test, and only says which ones --reuse would run. */
bool job_only_explains(const Job *job);

/* What to expect of a test that has no recorded time. */
Millis job_typical_duration(const Job *job);
