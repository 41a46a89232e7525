#include "coordinator/core/held_failures.h"

#include "coordinator/core/flaky_tests.h"
#include "coordinator/store/failure_store.h"
#include "coordinator/store/hit_set_store.h"
#include "shared/job/packed.h"

enum {
    MOST_ROWS = 8 /* of one worker; each may be as large as the job's whole sum */
};

typedef struct {
    Job *job;
    ModuleTotals *totals;
    int64_t tests;
} Summing;

static void sum_row(const Counts *counts, int64_t tests, void *context) {
    Summing *summing = context;
    job_sum_counts(summing->job, counts, summing->totals);
    summing->tests += tests;
}

/* A row that is damaged or missing marks the job, since its counts are nowhere else. */
static bool sum_rows(Job *job, Store *store, const HeldFailures *held, ModuleTotals *totals) {
    Summing summing = {job, totals, 0};
    store_each_counts(store, job->record.id, held->worker, sum_row, &summing);
    job->is_damaged |= summing.tests != held->tests;
    return !job->is_damaged;
}

void held_failures_add(Job *job, Store *store, uint64_t worker, uint32_t tests, Bytes packed) {
    HeldFailures *held = g_hash_table_lookup(job->held, &worker);
    store_add_counts(store, job->record.id, worker, tests, packed);
    if (++held->rows <= MOST_ROWS)
        return;
    ModuleTotals *totals = module_totals_new();
    if (sum_rows(job, store, held, totals)) {
        g_autoptr(Counts) sum = module_totals_encode(totals);
        ProtobufCBinaryData row = pack_message(sum);
        store_replace_counts(store, job->record.id, worker, held->tests, BYTES_OF_FIELD(row));
        g_free(row.data);
        held->rows = 1;
    }
    module_totals_free(totals);
}

typedef struct {
    Job *job;
    Store *store;
    GArray *tests;
} TakingBack;

static bool forget_entry(const Entry *entry, void *context) {
    const TakingBack *taking = context;
    for (size_t i = 0; i < entry->results->n_results; i++) {
        job_forget_result(taking->job, entry->results->results[i]);
        flaky_tests_remember(taking->job, taking->store, entry->worker, entry->results->results[i]);
        g_array_append_val(taking->tests, entry->results->results[i]->index);
    }
    return true;
}

GArray *held_failures_take_back(Job *job, Store *store, uint64_t worker) {
    GArray *tests = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    const HeldFailures *held = g_hash_table_lookup(job->held, &worker);
    if (!held)
        return tests;
    store_each_held_entry(store, job->record.id, worker, forget_entry,
                          &(TakingBack){job, store, tests});
    job->is_damaged |= tests->len != held->tests;
    for (guint i = 0; i < tests->len; i++) {
        store_remove_hit_sets(store, job->record.id, g_array_index(tests, uint32_t, i));
        store_remove_kept_test(store, job->record.id, g_array_index(tests, uint32_t, i));
    }
    store_drop_held(store, job->record.id, worker);
    g_hash_table_remove(job->held, &worker);
    return tests;
}

void held_failures_release(Job *job, Store *store) {
    if (g_hash_table_size(job->held) == 0)
        return;
    GHashTableIter each;
    g_hash_table_iter_init(&each, job->held);
    for (HeldFailures *held; g_hash_table_iter_next(&each, NULL, (void **)&held);) {
        sum_rows(job, store, held, job->modules);
        job->summed_tests += held->tests;
        store_release_held(store, job->record.id, held->worker);
    }
    g_hash_table_remove_all(job->held);
    for (uint32_t i = 0; i < job->test_count; i++)
        job->tests[i].held = false;
}
