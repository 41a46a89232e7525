#include "coordinator/core/job.h"

#include "shared/job/packed.h"

/* A checkpoint costs about as much as one large delta, and spares a restart many of them. */
enum {
    LEAST_BYTES_BETWEEN_CHECKPOINTS = 256 << 10,
    CHECKPOINT_SPACING = 64, /* times the size of the last one */
    MOST_BYTES_BETWEEN_CHECKPOINTS = 256 << 20,
};

Job *job_new(JobRecord record) {
    Job *job = g_atomic_rc_box_new0(Job);
    job->record = record;
    job->modules = module_totals_new();
    job->strings = g_string_chunk_new(1 << 14);
    return job;
}

Job *job_ref(Job *job) {
    return g_atomic_rc_box_acquire(job);
}

static void job_clear(void *data) {
    Job *job = data;
    message_free(job->record.spec);
    g_free(job->record.early_reason);
    g_free(job->tests);
    module_totals_free(job->modules);
    g_queue_clear_full(&job->unprepared, (GDestroyNotify)module_unref);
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

static void apply_results(Job *job, const Results *results) {
    job->spool_peak = MAX(job->spool_peak, results->spool_peak);
    for (size_t i = 0; i < results->n_results; i++) {
        const TestResult *result = results->results[i];
        Test *test = &job->tests[result->index];
        test->state = TEST_DONE;
        test->lease = result->lease;
        test->verdict = (uint8_t)result->verdict;
        test->duration_ms = result->duration_ms;
        job->done_count++;
        job->verdicts[result->verdict]++;
        job->measured_ms += result->duration_ms;
    }
}

static bool is_notable(const Results *results) {
    for (size_t i = 0; i < results->n_results; i++)
        if (results->results[i]->verdict == VERDICT__FAILED || results->results[i]->n_problems > 0)
            return true;
    return results->n_problems > 0;
}

void job_record(Job *job, Store *store, const char *worker, const Results *results, Bytes packed,
                Millis now) {
    Entry entry = {
        .worker = worker,
        .time = now,
        .delta_bytes = job->delta_bytes,
        .module_bytes = job->module_bytes,
    };
    store_add_entry(store, job->record.id, &entry, packed, is_notable(results));
    apply_results(job, results);
}

void job_record_problem(Job *job, Store *store, Problem *problem, Millis now) {
    g_autoptr(Results) results = MESSAGE_NEW(results);
    MESSAGE_APPEND(results, problems, problem);
    ProtobufCBinaryData packed = pack_message(results);
    job_record(job, store, "", results, BYTES_OF_FIELD(packed), now);
    g_free(packed.data);
}

static void checkpoint(Job *job, Store *store) {
    g_autoptr(Counts) total = module_totals_encode(job->modules);
    ProtobufCBinaryData packed = pack_message(total);
    store_checkpoint_counts(store, job->record.id, BYTES_OF_FIELD(packed));
    job->checkpoint_size = packed.len;
    job->counts_since_checkpoint = 0;
    g_free(packed.data);
}

void job_add_counts(Job *job, Store *store, const Counts *counts, Module *const *modules,
                    Bytes packed) {
    for (size_t i = 0; i < counts->n_modules; i++) {
        if (modules[i] && !module_totals_find(job->modules, module_id(modules[i]))) {
            store_keep_module(store, job->record.id, module_id(modules[i]));
            g_queue_push_tail(&job->unprepared, module_ref(modules[i]));
        }
        module_totals_add(job->modules, counts->modules[i], modules[i]);
    }
    job->counts_since_checkpoint += packed.size;
    size_t spacing = CLAMP(CHECKPOINT_SPACING * job->checkpoint_size,
                           LEAST_BYTES_BETWEEN_CHECKPOINTS, MOST_BYTES_BETWEEN_CHECKPOINTS);
    if (job->checkpoint_size == 0 || job->counts_since_checkpoint > spacing)
        checkpoint(job, store);
    else
        store_add_counts(store, job->record.id, packed);
}

typedef struct {
    Job *job;
    Store *store;
} Replay;

static void report_damage(const Replay *replay, const char *what) {
    database_fail(replay->store, g_error_new(COVFARM_ERROR, ERROR_INVALID,
                                             "job %" G_GUINT64_FORMAT " has damaged %s",
                                             replay->job->record.id, what));
}

static bool replay_entry(const Entry *entry, void *context) {
    Replay *replay = context;
    for (size_t i = 0; i < entry->results->n_results; i++) {
        const TestResult *result = entry->results->results[i];
        if (result->index >= replay->job->test_count ||
            (unsigned)result->verdict > VERDICT__SKIPPED) {
            report_damage(replay, "results");
            return false;
        }
    }
    replay->job->delta_bytes = entry->delta_bytes;
    replay->job->module_bytes = entry->module_bytes;
    apply_results(replay->job, entry->results);
    return true;
}

static void replay_counts(const Counts *counts, void *context) {
    Replay *replay = context;
    ModuleTotals *totals = replay->job->modules;
    for (size_t i = 0; i < counts->n_modules; i++) {
        const ModuleUse *use = counts->modules[i];
        ContentHash id;
        bool counted = content_hash_from_bytes(BYTES_OF_FIELD(use->id), &id);
        Module *known = counted ? module_totals_find(totals, &id) : NULL;
        g_autoptr(Module) loaded = counted && !known ? store_module(replay->store, &id) : NULL;
        Module *module = known ? known : loaded;
        if (counted && (!module || !counts_check(module, BYTES_OF_FIELD(use->counts), NULL)))
            report_damage(replay, "counts");
        else
            module_totals_add(totals, use, module);
    }
}

Job *job_load(Store *store, uint64_t id) {
    JobRecord record;
    if (!store_load_job(store, id, &record))
        return NULL;
    Replay replay = {job_new(record), store};
    g_autoptr(Listing) listing = store_listing(store, id);
    if (listing)
        job_set_tests(replay.job, listing);
    store_each_entry(store, id, replay_entry, &replay);
    store_each_counts(store, id, replay_counts, &replay);
    return replay.job;
}

Millis job_typical_duration(const Job *job) {
    return job->done_count ? MAX((Millis)(job->measured_ms / job->done_count), 1) : SECONDS(1);
}
