#include "coordinator/core/job_load.h"

#include "coordinator/core/flaky_tests.h"

typedef struct {
    Job *job;
    Store *store;
    HeldFailures *held;    /* whose counts are being read; NULL for the job's own */
    int64_t tests_in_rows; /* -1 if a row does not say */
} Replay;

static bool replay_entry(const Entry *entry, void *context) {
    Replay *replay = context;
    Job *job = replay->job;
    for (size_t i = 0; i < entry->results->n_results; i++) {
        const TestResult *result = entry->results->results[i];
        if (result->index >= job->test_count || (unsigned)result->verdict > VERDICT__SKIPPED ||
            job->tests[result->index].state == TEST_DONE) {
            database_note_damage(replay->store, "the results do not fit the list of tests");
            return false;
        }
        job->summed_tests += !entry->held_for && result->verdict != VERDICT__NOT_RUN;
    }
    job->delta_bytes = entry->delta_bytes;
    job->module_bytes = entry->module_bytes;
    job_apply_results(job, entry->results, entry->held_for);
    return true;
}

static bool load_module(const Replay *replay, const ModuleUse *use) {
    ContentHash id;
    if (!content_hash_from_bytes(BYTES_OF_FIELD(use->id), &id))
        return true;
    Module *known = module_totals_find(replay->job->modules, &id);
    g_autoptr(Module) module = known ? module_ref(known) : store_module(replay->store, &id);
    if (module)
        module_totals_keep(replay->job->modules, module);
    return module && counts_check(module, BYTES_OF_FIELD(use->counts), NULL);
}

static void replay_counts(const Counts *counts, int64_t tests, void *context) {
    Replay *replay = context;
    for (size_t i = 0; i < counts->n_modules; i++) {
        if (!load_module(replay, counts->modules[i])) {
            database_note_damage(replay->store, "a module is missing, or its counts do not fit it");
            return;
        }
    }
    replay->tests_in_rows =
        MIN(tests, replay->tests_in_rows) < 0 ? -1 : replay->tests_in_rows + tests;
    if (replay->held)
        replay->held->rows++;
    else
        job_sum_counts(replay->job, counts, replay->job->modules);
}

static void load_counts(Job *job, Store *store, HeldFailures *held) {
    Replay replay = {job, store, held, 0};
    store_each_counts(store, job->record.id, held ? held->worker : 0, replay_counts, &replay);
    if (replay.tests_in_rows >= 0 &&
        replay.tests_in_rows != (held ? held->tests : job->summed_tests))
        database_note_damage(store, "the counts are not those of the tests that have results");
}

Job *job_load(Store *store, uint64_t id, GError **error) {
    database_was_sound(store, NULL); /* earlier damage is not this job's */
    JobRecord record;
    g_autoptr(Job) job = store_load_job(store, id, &record) ? job_new(record) : NULL;
    if (job) {
        g_autoptr(Listing) listing = store_listing(store, id);
        if (listing)
            job_set_tests(job, listing);
        store_each_entry(store, id, replay_entry, &(Replay){.job = job, .store = store});
        flaky_tests_load(job, store);
        load_counts(job, store, NULL);
        GHashTableIter each;
        g_hash_table_iter_init(&each, job->held);
        for (HeldFailures *held; g_hash_table_iter_next(&each, NULL, (void **)&held);)
            load_counts(job, store, held);
    }
    return database_was_sound(store, error) ? g_steal_pointer(&job) : NULL;
}
