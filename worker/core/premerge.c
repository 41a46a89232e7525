/* A sum cannot be taken apart again, so what goes into one is decided here, once.
 *
 * - A delta's counts are the sum over exactly the results in that delta. A test's counts are
 *   checked completely before any of them are added, so a test is either in the sum or not in it
 *   at all.
 * - A sealed delta never changes, and can be sent again any number of times.
 * - The coordinator accepts or refuses a delta as a whole. Failures may be this machine's fault, so
 *   they are kept out of the sum, and sealed as deltas of their own. The coordinator can then have
 *   them checked elsewhere without losing the passes. */
#include "worker/core/premerge.h"

#include "shared/job/packed.h"
#include "shared/job/result.h"
#include "shared/profile/module_totals.h"

/* A delta's size depends on the module far more than on the number of tests in it. So small ones go
 * often, for the sake of the progress line, and large ones seldom. */
enum {
    SHORTEST_INTERVAL_MS = 1000,
    LONGEST_INTERVAL_MS = 4000,
    DELTA_BYTES_PER_MS = 20,
    MOST_RESULT_BYTES = 4 << 20,
};

/* Failures that the coordinator is likely to treat alike. */
typedef enum {
    FAILURES_TO_REPEAT, /* at the first attempt, or with retries left */
    FAILURES_REPEATED,
    FAILURES_EXPECTED,
    FAILURE_GROUPS,
} FailureGroup;

typedef struct {
    uint64_t ticket;
    Finished *finished;
} Addend;

struct Premerge {
    Host *host;
    uint64_t job;
    GHashTable *modules;   /* ContentHash to Module */
    GHashTable *encodings; /* ContentHash to GBytes, of probe maps and mappings */
    ModuleTotals *totals;
    Results *results;
    GHashTable *programs; /* "BUILD PATH" of each that `results` lists */
    GHashTable *mappings; /* of GBytes: each MappingUse that `results` lists, packed */
    HitSets *hit_sets;
    PendingRequest *pending;
    GArray *failures[FAILURE_GROUPS]; /* of Addend */
    size_t result_bytes;
    uint64_t deltas_made;
    Millis interval;
    Millis due;
};

PendingRequest *pending_request_new(void) {
    PendingRequest *pending = g_new0(PendingRequest, 1);
    pending->tickets = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    pending->audit_profiles = g_ptr_array_new_with_free_func(g_free);
    return pending;
}

void pending_request_free(PendingRequest *pending) {
    message_free(pending->request);
    g_array_unref(pending->tickets);
    g_ptr_array_unref(pending->audit_profiles);
    g_free(pending);
}

static void addend_clear(void *addend) {
    message_free(((Addend *)addend)->finished);
}

Premerge *premerge_new(Host *host, uint64_t job) {
    Premerge *premerge = g_new(Premerge, 1);
    *premerge = (Premerge){
        .host = host,
        .job = job,
        .modules = g_hash_table_new_full(content_hash_bucket, content_hash_equal, NULL,
                                         (GDestroyNotify)module_unref),
        .encodings = g_hash_table_new_full(content_hash_bucket, content_hash_equal, g_free,
                                           (GDestroyNotify)g_bytes_unref),
        .hit_sets = MESSAGE_NEW(hit_sets),
        .programs = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .mappings =
            g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL),
        .totals = module_totals_new(),
        .results = MESSAGE_NEW(results),
        .pending = pending_request_new(),
        .interval = SHORTEST_INTERVAL_MS,
        .due = NEVER,
    };
    for (FailureGroup group = 0; group < FAILURE_GROUPS; group++) {
        premerge->failures[group] = g_array_new(FALSE, FALSE, sizeof(Addend));
        g_array_set_clear_func(premerge->failures[group], addend_clear);
    }
    return premerge;
}

void premerge_free(Premerge *premerge) {
    if (!premerge)
        return;
    for (FailureGroup group = 0; group < FAILURE_GROUPS; group++)
        g_array_unref(premerge->failures[group]);
    pending_request_free(premerge->pending);
    message_free(premerge->results);
    message_free(premerge->hit_sets);
    g_hash_table_unref(premerge->encodings);
    g_hash_table_unref(premerge->programs);
    g_hash_table_unref(premerge->mappings);
    module_totals_free(premerge->totals);
    g_hash_table_unref(premerge->modules);
    g_free(premerge);
}

static Module *premerge_module(const Premerge *premerge, const ContentHash *id) {
    return g_hash_table_lookup(premerge->modules, id);
}

GBytes *premerge_encoding(const Premerge *premerge, const ContentHash *id) {
    const Module *module = premerge_module(premerge, id);
    return module ? module_encoding(module) : g_hash_table_lookup(premerge->encodings, id);
}

typedef GBytes *Loader(Host *host, uint64_t job, const ContentHash *id, GError **error);

/* Now, because its file goes with the executor, which may not live until it is asked for. */
static bool keep_encoding(Premerge *premerge, Bytes hash, Loader *load, GError **error) {
    ContentHash id;
    if (!content_hash_from_bytes(hash, &id) || premerge_encoding(premerge, &id))
        return true;
    GBytes *encoding = load(premerge->host, premerge->job, &id, error);
    if (encoding)
        g_hash_table_insert(premerge->encodings, g_memdup2(&id, sizeof id), encoding);
    return encoding != NULL;
}

static bool check_use(Premerge *premerge, const ModuleUse *use, GError **error) {
    ContentHash id;
    if (!content_hash_from_bytes(BYTES_OF_FIELD(use->id), &id))
        return true;
    Module *module = premerge_module(premerge, &id);
    if (!module) {
        module = premerge->host->load_module(premerge->host, premerge->job, &id, error);
        if (!module)
            return false;
        g_hash_table_replace(premerge->modules, (void *)module_id(module), module);
    }
    return counts_check(module, BYTES_OF_FIELD(use->counts), error);
}

static bool check_collected(Premerge *premerge, const Collected *collected, GError **error) {
    for (size_t i = 0; i < collected->n_modules; i++)
        if (!check_use(premerge, collected->modules[i], error))
            return false;
    for (size_t i = 0; i < collected->n_hit_sets; i++)
        if (!keep_encoding(premerge, BYTES_OF_FIELD(collected->hit_sets[i]->probe_map),
                           premerge->host->load_probe_map, error))
            return false;
    for (size_t i = 0; i < collected->n_mappings; i++)
        if (!keep_encoding(premerge, BYTES_OF_FIELD(collected->mappings[i]->mapping),
                           premerge->host->load_mapping, error))
            return false;
    return true;
}

static void add_program(Premerge *premerge, const ProgramBuild *program) {
    if (g_hash_table_add(premerge->programs,
                         g_strconcat(program->made_during_job ? "new" : program->build, " ",
                                     program->path, NULL)))
        MESSAGE_APPEND(premerge->results, programs, message_copy(program));
}

static void add_checked(Premerge *premerge, const Addend *addend) {
    const Collected *collected = addend->finished->collected;
    for (size_t i = 0; i < collected->n_programs; i++)
        add_program(premerge, collected->programs[i]);
    for (size_t i = 0; i < collected->n_mappings; i++)
        if (g_hash_table_add(premerge->mappings, message_pack(collected->mappings[i])))
            MESSAGE_APPEND(premerge->results, mappings, message_copy(collected->mappings[i]));
    for (size_t i = 0; i < collected->n_modules; i++) {
        const ModuleUse *use = collected->modules[i];
        ContentHash id;
        bool counted = content_hash_from_bytes(BYTES_OF_FIELD(use->id), &id);
        module_totals_add(premerge->totals, use, counted ? premerge_module(premerge, &id) : NULL);
    }
    for (size_t i = 0; i < collected->n_hit_sets; i++) {
        collected->hit_sets[i]->test = addend->finished->result->index;
        MESSAGE_APPEND(premerge->hit_sets, hit_sets, message_copy(collected->hit_sets[i]));
    }
    PendingRequest *pending = premerge->pending;
    if (*collected->audit_profile) {
        g_ptr_array_add(pending->audit_profiles, g_strdup(collected->audit_profile));
        pending->audit_llvm_major = MAX(pending->audit_llvm_major, collected->audit_llvm_major);
    }
    g_array_append_val(pending->tickets, addend->ticket);
    premerge->results->spool_peak = MAX(premerge->results->spool_peak, collected->spool_peak);
    MESSAGE_APPEND(premerge->results, results, g_steal_pointer(&addend->finished->result));
}

static bool is_fatal(const TestResult *result) {
    for (size_t i = 0; i < result->n_problems; i++)
        if (result->problems[i]->severity == SEVERITY__FATAL)
            return true;
    return false;
}

static FailureGroup group_of(const TestCase *test, const TestResult *result) {
    if (test->earlier_attempts > 0 && result->retries_left == 0)
        return FAILURES_REPEATED;
    return result->verdict == VERDICT__FAILED ? FAILURES_TO_REPEAT : FAILURES_EXPECTED;
}

bool premerge_add(Premerge *premerge, const Task *task, Finished *finished, Millis now,
                  GError **error) {
    Addend addend = {task->ticket, finished};
    guint known_modules = g_hash_table_size(premerge->modules);
    if (!check_collected(premerge, finished->collected, error)) {
        addend_clear(&addend);
        return false;
    }
    TestResult *result = finished->result;
    if (result_may_be_sickness(result)) /* its counts wait in memory until the seal */
        for (size_t i = 0; i < finished->collected->n_modules; i++)
            premerge->result_bytes += finished->collected->modules[i]->counts.len;
    result->lease = task->lease;
    premerge->result_bytes += test_result__get_packed_size(result);
    for (size_t i = 0; i < finished->collected->n_hit_sets; i++)
        premerge->result_bytes += finished->collected->hit_sets[i]->probes.len;
    /* A new module goes at once, so that the coordinator can prepare it while tests still run. */
    bool pressing = task->urgent || is_fatal(result) ||
                    premerge->result_bytes > MOST_RESULT_BYTES ||
                    g_hash_table_size(premerge->modules) > known_modules;
    premerge->due = MIN(premerge->due, pressing ? now : now + premerge->interval);

    if (result->verdict == VERDICT__FAILED)
        result->name = g_strdup(task->test->name);
    if (result_may_be_sickness(result)) {
        g_array_append_val(premerge->failures[group_of(task->test, result)], addend);
        return true;
    }
    add_checked(premerge, &addend);
    addend_clear(&addend);
    return true;
}

Millis premerge_due(const Premerge *premerge) {
    return premerge->due;
}

bool premerge_has_lease(const Premerge *premerge, uint64_t lease) {
    for (size_t i = 0; i < premerge->results->n_results; i++)
        if (premerge->results->results[i]->lease == lease)
            return true;
    for (FailureGroup group = 0; group < FAILURE_GROUPS; group++)
        for (guint i = 0; i < premerge->failures[group]->len; i++)
            if (g_array_index(premerge->failures[group], Addend, i).finished->result->lease ==
                lease)
                return true;
    return false;
}

static void seal_sum(Premerge *premerge, GQueue *queue) {
    if (premerge->results->n_results == 0)
        return;
    g_autoptr(Results) results = premerge->results;
    g_autoptr(Counts) counts = module_totals_encode(premerge->totals);
    Delta *delta = MESSAGE_NEW(delta);
    delta->job = premerge->job;
    delta->number = ++premerge->deltas_made;
    delta->results = pack_message(results);
    delta->counts = pack_message(counts);
    if (premerge->hit_sets->n_hit_sets > 0) {
        g_autoptr(HitSets) hit_sets = premerge->hit_sets;
        delta->hit_sets = pack_message(hit_sets);
        premerge->hit_sets = MESSAGE_NEW(hit_sets);
    }
    premerge->pending->request = request_new(delta);
    g_queue_push_tail(queue, premerge->pending);

    premerge->interval = CLAMP((Millis)delta->counts.len / DELTA_BYTES_PER_MS, SHORTEST_INTERVAL_MS,
                               LONGEST_INTERVAL_MS);
    premerge->pending = pending_request_new();
    premerge->results = MESSAGE_NEW(results);
    g_hash_table_remove_all(premerge->programs);
    g_hash_table_remove_all(premerge->mappings);
    module_totals_clear(premerge->totals);
}

/* With --keep-failed a failure can be large, and a message has a limit. */
static void seal_failures(Premerge *premerge, GArray *failures, GQueue *queue) {
    size_t kept_bytes = 0;
    for (guint i = 0; i < failures->len; i++) {
        const Addend *addend = &g_array_index(failures, Addend, i);
        const KeptTest *kept = addend->finished->result->kept;
        kept_bytes += kept ? kept_test__get_packed_size(kept) : 0;
        add_checked(premerge, addend);
        if (kept_bytes > MOST_RESULT_BYTES) {
            seal_sum(premerge, queue);
            kept_bytes = 0;
        }
    }
    g_array_set_size(failures, 0);
    seal_sum(premerge, queue);
}

void premerge_seal(Premerge *premerge, GQueue *queue) {
    seal_sum(premerge, queue);
    for (FailureGroup group = 0; group < FAILURE_GROUPS; group++)
        seal_failures(premerge, premerge->failures[group], queue);
    premerge->result_bytes = 0;
    premerge->due = NEVER;
}
