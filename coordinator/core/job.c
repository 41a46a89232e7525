#include "coordinator/core/job.h"

#include "coordinator/core/failure_output.h"
#include "coordinator/core/flaky_tests.h"
#include "coordinator/store/failure_store.h"
#include "shared/job/packed.h"
#include "shared/job/result.h"

/* A checkpoint costs about as much as one large delta, and spares a restart many of them. */
enum {
    LEAST_BYTES_BETWEEN_CHECKPOINTS = 256 << 10,
    CHECKPOINT_SPACING = 64, /* times the size of the last one */
    MOST_BYTES_BETWEEN_CHECKPOINTS = 256 << 20,
};

Job *job_new(JobRecord record) {
    Job *job = g_atomic_rc_box_new0(Job);
    job->record = record;
    job->builds = builds_new(record.spec);
    job->held = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, g_free);
    job->modules = module_totals_new();
    job->lacking_sources = g_hash_table_new_full(content_hash_bucket, content_hash_equal, g_free,
                                                 (GDestroyNotify)g_array_unref);
    job->shared_blocks =
        g_hash_table_new_full(content_hash_bucket, content_hash_equal, g_free, NULL);
    job->strings = g_string_chunk_new(1 << 14);
    return job;
}

Job *job_ref(Job *job) {
    return g_atomic_rc_box_acquire(job);
}

static void job_clear(void *data) {
    Job *job = data;
    job_record_clear(&job->record);
    builds_free(job->builds);
    g_hash_table_unref(job->held);
    g_free(job->tests);
    module_totals_free(job->modules);
    g_queue_clear_full(&job->unprepared, (GDestroyNotify)module_unref);
    g_hash_table_unref(job->lacking_sources);
    g_hash_table_unref(job->shared_blocks);
    g_string_chunk_free(job->strings);
}

void job_unref(Job *job) {
    if (job)
        g_atomic_rc_box_release_full(job, job_clear);
}

void job_set_tests(Job *job, const Listing *listing) {
    if (*listing->all_shards)
        job->all_shards = g_string_chunk_insert(job->strings, listing->all_shards);
    job->test_count = (uint32_t)listing->n_tests;
    job->tests = g_new0(Test, listing->n_tests + 1);
    for (size_t i = 0; i < listing->n_tests; i++) {
        const TestCase *listed = listing->tests[i];
        job->tests[i] = (Test){
            .name = g_string_chunk_insert(job->strings, listed->name),
            .recipe = *listed->recipe ? g_string_chunk_insert(job->strings, listed->recipe) : "",
            .duration_ms = listed->expected_ms,
        };
    }
}

static HeldFailures *held_for_worker(Job *job, uint64_t worker) {
    HeldFailures *held = g_hash_table_lookup(job->held, &worker);
    if (!held) {
        held = g_memdup2(&(HeldFailures){.worker = worker}, sizeof *held);
        g_hash_table_insert(job->held, &held->worker, held);
    }
    return held;
}

void job_apply_results(Job *job, const Results *results, uint64_t held_for) {
    builds_learn(job->builds, results);
    if (held_for)
        held_for_worker(job, held_for)->tests += (uint32_t)results->n_results;
    for (size_t i = 0; i < results->n_problems; i++)
        job->has_dropped_output |=
            g_str_equal(results->problems[i]->kind, problem_kind_name(PROBLEM_OUTPUT_DROPPED));
    job->spool_peak = MAX(job->spool_peak, results->spool_peak);
    for (size_t i = 0; i < results->n_results; i++) {
        const TestResult *result = results->results[i];
        Test *test = &job->tests[result->index];
        test->state = TEST_DONE;
        test->lease = result->lease;
        test->verdict = (uint8_t)result->verdict;
        job->paced.recorded_ms += test->duration_ms;
        job->paced.measured_ms += test->duration_ms && !result->reused ? result->duration_ms : 0;
        test->duration_ms = result->duration_ms;
        test->held = held_for != 0;
        test->is_flaky = result->failed_attempt != NULL;
        job->flaky_count += test->is_flaky;
        job->reused_count += result->reused;
        job->output_bytes += result_output_size(result);
        job->done_count++;
        job->verdicts[result->verdict]++;
        job->measured_ms += result->duration_ms;
    }
}

void job_forget_result(Job *job, const TestResult *result) {
    Test *test = &job->tests[result->index];
    test->state = TEST_QUEUED;
    test->verdict = VERDICT__NOT_RUN;
    test->held = false;
    job->flaky_count -= test->is_flaky;
    job->reused_count -= result->reused;
    test->is_flaky = false;
    job->output_bytes -= result_output_size(result);
    job->done_count--;
    job->verdicts[result->verdict]--;
    job->measured_ms -= result->duration_ms;
}

static bool is_notable(const Results *results) {
    for (size_t i = 0; i < results->n_results; i++)
        if (result_is_notable(results->results[i]))
            return true;
    return results->n_problems > 0;
}

/* Results are read again and again, so a test's files are stored apart. Returns whether it had any.
 */
static bool move_kept_test(const Job *job, Store *store, TestResult *result) {
    g_autoptr(KeptTest) kept = g_steal_pointer(&result->kept);
    if (kept && result->verdict == VERDICT__FAILED && job->record.spec->output->keep_failed) {
        KeptTotals totals = store_kept_totals(store, job->record.id);
        if (kept_totals_admit(&totals, kept))
            store_add_kept_test(store, job->record.id, result->index, kept);
    }
    return kept != NULL;
}

/* Returns whether it cut any. */
static bool fit_outputs(Job *job, Results *results) {
    bool cut = false;
    uint64_t kept = job->output_bytes;
    for (size_t i = 0; i < results->n_results; i++) {
        TestResult *result = results->results[i];
        cut |= failure_output_fit(&result->output, kept);
        if (result->failed_attempt)
            cut |= failure_output_fit(&result->failed_attempt->output, kept + result->output.len);
        kept += result_output_size(result);
    }
    job->has_cut_output |= cut;
    return cut;
}

void job_record(Job *job, Store *store, Origin origin, Results *results, Bytes packed, Millis now) {
    bool changed = false;
    for (size_t i = 0; i < results->n_results; i++) {
        changed |= flaky_tests_mark(job, store, origin.name, results->results[i]);
        changed |= move_kept_test(job, store, results->results[i]);
    }
    changed |= fit_outputs(job, results);
    ProtobufCBinaryData repacked = changed ? pack_message(results) : (ProtobufCBinaryData){0};
    Entry entry = {
        .worker = origin.name,
        .time = now,
        .delta_bytes = job->delta_bytes,
        .module_bytes = job->module_bytes,
        .held_for = origin.held_for,
    };
    store_add_entry(store, job->record.id, &entry, changed ? BYTES_OF_FIELD(repacked) : packed,
                    is_notable(results));
    g_free(repacked.data);
    job_apply_results(job, results, origin.held_for);
    if (job->has_cut_output && !job->has_dropped_output)
        job_record_problem(job, store, failure_output_note(), now);
}

void job_record_problem(Job *job, Store *store, Problem *problem, Millis now) {
    g_autoptr(Results) results = MESSAGE_NEW(results);
    MESSAGE_APPEND(results, problems, problem);
    ProtobufCBinaryData packed = pack_message(results);
    job_record(job, store, (Origin){"", 0}, results, BYTES_OF_FIELD(packed), now);
    g_free(packed.data);
}

static void checkpoint(Job *job, Store *store) {
    g_autoptr(Counts) total = module_totals_encode(job->modules);
    ProtobufCBinaryData packed = pack_message(total);
    store_replace_counts(store, job->record.id, 0, job->summed_tests, BYTES_OF_FIELD(packed));
    job->checkpoint_size = packed.len;
    job->counts_since_checkpoint = 0;
    g_free(packed.data);
}

void job_keep_modules(Job *job, Store *store, const GPtrArray *modules) {
    for (guint i = 0; i < modules->len; i++) {
        Module *module = modules->pdata[i];
        if (!module || module_totals_find(job->modules, module_id(module)))
            continue;
        store_keep_module(store, job->record.id, module_id(module));
        module_totals_keep(job->modules, module);
        g_queue_push_tail(&job->unprepared, module_ref(module));
    }
}

void job_sum_counts(const Job *job, const Counts *counts, ModuleTotals *totals) {
    for (size_t i = 0; i < counts->n_modules; i++) {
        const ModuleUse *use = counts->modules[i];
        ContentHash id;
        bool counted = content_hash_from_bytes(BYTES_OF_FIELD(use->id), &id);
        module_totals_add(totals, use, counted ? module_totals_find(job->modules, &id) : NULL);
    }
}

void job_add_counts(Job *job, Store *store, const Counts *counts, uint32_t tests, Bytes packed) {
    job_sum_counts(job, counts, job->modules);
    job->summed_tests += tests;
    job->counts_since_checkpoint += packed.size;
    size_t spacing = CLAMP(CHECKPOINT_SPACING * job->checkpoint_size,
                           LEAST_BYTES_BETWEEN_CHECKPOINTS, MOST_BYTES_BETWEEN_CHECKPOINTS);
    if (job->checkpoint_size == 0 || job->counts_since_checkpoint > spacing)
        checkpoint(job, store);
    else
        store_add_counts(store, job->record.id, 0, tests, packed);
}

bool job_only_explains(const Job *job) {
    return job->record.spec->reuse && job->record.spec->reuse->explains;
}

Millis job_typical_duration(const Job *job) {
    return job->done_count ? MAX((Millis)(job->measured_ms / job->done_count), 1) : SECONDS(1);
}
