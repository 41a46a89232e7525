#include "coordinator/core/commit.h"

#include "coordinator/core/commit_hits.h"
#include "coordinator/core/commit_mappings.h"
#include "coordinator/core/commit_reusable.h"
#include "coordinator/core/flaky_tests.h"
#include "coordinator/core/held_failures.h"
#include "coordinator/core/modules.h"
#include "shared/base/log.h"
#include "shared/job/limits.h"
#include "shared/job/packed.h"
#include "shared/job/result.h"

/* A delta on its way in. */
typedef struct {
    Farm *farm;
    Assignment *assignment;
    uint64_t worker;
    const Delta *delta;
    Results *results;
} IncomingDelta;

static Receipt *receipt_new(Outcome outcome, const char *reason) {
    Receipt *receipt = MESSAGE_NEW(receipt);
    receipt->outcome = outcome;
    receipt->reason = g_strdup(reason);
    return receipt;
}

static Lease *find_own_lease(const Farm *farm, const Assignment *assignment, uint64_t worker,
                             uint64_t id) {
    Lease *lease = farm_find_lease(farm, id);
    return lease && lease->assignment == assignment && lease->worker->id == worker ? lease : NULL;
}

/* Malformed data would only come again, so its sender does no more of this job. */
static void blame_sender(Farm *farm, Assignment *assignment, uint64_t id, const GError *error) {
    const Worker *worker = farm_find_worker(farm, id);
    g_autofree char *reason = g_strconcat("it sent malformed data: ", error->message, NULL);
    if (worker)
        health_set_aside(assignment->health, id, worker->poll->name, reason, farm->now);
}

Receipt *commit_listing(Farm *farm, uint64_t worker, const ListingDelivery *delivery) {
    Assignment *assignment = farm_find_open_job(farm, delivery->job);
    if (!assignment || assignment->job->tests ||
        !find_own_lease(farm, assignment, worker, delivery->lease))
        return receipt_new(OUTCOME__REFUSED, "the listing is no longer wanted");
    g_autoptr(GError) error = NULL;
    g_autoptr(Listing) listing =
        unpack_message(&listing__descriptor, BYTES_OF_FIELD(delivery->listing), &error);
    if (!listing) {
        blame_sender(farm, assignment, worker, error);
        return receipt_new(OUTCOME__REFUSED, error->message);
    }

    for (size_t i = 0; i < listing->n_problems; i++)
        job_record_problem(assignment->job, farm->store, message_copy(listing->problems[i]),
                           farm->now);
    if (listing->n_tests == 0 && *listing->all_shards) {
        farm_close_job_early(farm, assignment, JOB_REFUSED,
                             "this shard is empty: there are fewer tests than shards");
    } else if (listing->n_tests == 0) {
        farm_close_job_early(farm, assignment, JOB_REFUSED,
                             "no test matched: the suite is empty, or --filter, --filter-out or "
                             "--tests-from leaves nothing of it");
    } else if (listing->n_tests > MAX_TESTS_IN_JOB) {
        farm_close_job_early(
            farm, assignment, JOB_REFUSED,
            "the suite has %zu tests, over the limit of %d: split it with --filter",
            listing->n_tests, MAX_TESTS_IN_JOB);
    } else {
        store_set_listing(farm->store, delivery->job, BYTES_OF_FIELD(delivery->listing));
        farm_start_job(farm, assignment, listing);
        log_info("job-listed", "job", LOG_NUMBER(delivery->job), "tests",
                 LOG_NUMBER(listing->n_tests));
    }
    return receipt_new(OUTCOME__ACCEPTED, "");
}

Receipt *commit_module_piece(Farm *farm, uint64_t worker, const ModulePiece *piece) {
    return receipt_new(modules_receive_piece(farm, worker, piece), "");
}

static bool check_results(const Job *job, const Results *results, GError **error) {
    if (results->n_results == 0)
        return fail(error, ERROR_FAILED, "a delta names no test");
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < results->n_results; i++) {
        const TestResult *result = results->results[i];
        if (result->index >= job->test_count ||
            !g_hash_table_add(seen, GUINT_TO_POINTER(result->index)))
            return fail(error, ERROR_FAILED, "a delta names test %u of %u, or names it twice",
                        result->index, job->test_count);
        if (result->verdict < VERDICT__PASSED || result->verdict > VERDICT__SKIPPED)
            return fail(error, ERROR_FAILED, "a delta has the unknown verdict %d", result->verdict);
    }
    return true;
}

static bool was_accepted_before(const IncomingDelta *incoming) {
    const TestResult *first = incoming->results->results[0];
    const Test *test = &incoming->assignment->job->tests[first->index];
    return test->state == TEST_DONE && test->lease == first->lease;
}

static Lease *lease_of(const IncomingDelta *incoming, const TestResult *result) {
    Lease *lease =
        find_own_lease(incoming->farm, incoming->assignment, incoming->worker, result->lease);
    return lease && lease_holds(lease, result->index) ? lease : NULL;
}

static bool holds_every_test(const IncomingDelta *incoming) {
    for (size_t i = 0; i < incoming->results->n_results; i++)
        if (!lease_of(incoming, incoming->results->results[i]))
            return false;
    return true;
}

/* Queues again the tests that the delta's own leases hold, and touches nobody else's. */
static Receipt *refuse(const IncomingDelta *incoming, const char *reason) {
    for (size_t i = 0; i < incoming->results->n_results; i++) {
        const TestResult *result = incoming->results->results[i];
        Lease *lease = lease_of(incoming, result);
        if (lease) {
            farm_release_test(incoming->farm, lease, result->index, false);
            farm_tidy_lease(incoming->farm, lease);
        }
    }
    log_info("delta-refused", "job", LOG_NUMBER(incoming->delta->job), "worker",
             incoming->delta->worker_name, "number", LOG_NUMBER(incoming->delta->number), "reason",
             reason);
    return receipt_new(OUTCOME__REFUSED, reason);
}

static Receipt *refuse_malformed(const IncomingDelta *incoming, const GError *error) {
    blame_sender(incoming->farm, incoming->assignment, incoming->worker, error);
    return refuse(incoming, error->message);
}

static Receipt *refuse_doubted(const IncomingDelta *incoming, const Worker *worker) {
    for (size_t i = 0; i < incoming->results->n_results; i++)
        flaky_tests_remember(incoming->assignment->job, incoming->farm->store, worker->poll->name,
                             incoming->results->results[i]);
    return refuse(incoming, "it holds nothing but failures, which another worker will check");
}

/* Appends each use's module, or NULL if it was left out. Returns the answer if it cannot. */
static Receipt *resolve_modules(const IncomingDelta *incoming, const Counts *counts,
                                GPtrArray *modules) {
    for (size_t i = 0; i < counts->n_modules; i++) {
        const ModuleUse *use = counts->modules[i];
        if (use->id.len == 0) {
            g_ptr_array_add(modules, NULL);
            continue;
        }
        g_autoptr(GError) error = NULL;
        ContentHash id;
        if (!content_hash_from_bytes(BYTES_OF_FIELD(use->id), &id)) {
            fail(&error, ERROR_FAILED, "a delta names a module by an id of %zu bytes", use->id.len);
            return refuse_malformed(incoming, error);
        }
        Module *module = modules_find(incoming->farm, &id);
        if (!module) {
            bool chosen = modules_claim_upload(incoming->farm, incoming->delta->job,
                                               incoming->worker, &id, false);
            Receipt *receipt = receipt_new(chosen ? OUTCOME__SEND_MODULE : OUTCOME__LATER, "");
            receipt->module = message_bytes(id.bytes, sizeof id.bytes);
            return receipt;
        }
        g_ptr_array_add(modules, module);
        if (!counts_check(module, BYTES_OF_FIELD(use->counts), &error))
            return refuse_malformed(incoming, error);
    }
    return NULL;
}

/* Returns the answer if a probe map is missing, or the hit sets do not fit theirs. */
static Receipt *resolve_probe_maps(const IncomingDelta *incoming, const HitSets *hit_sets) {
    Job *job = incoming->assignment->job;
    Bytes missing = {0};
    g_autoptr(GError) error = NULL;
    if (!commit_hits_check(job, incoming->farm->store, incoming->delta, incoming->results, hit_sets,
                           &missing, &error))
        return refuse_malformed(incoming, error);
    if (missing.size == 0)
        return NULL;
    bool chosen = commit_hits_claim_upload(job, incoming->farm->now);
    Receipt *receipt = receipt_new(chosen ? OUTCOME__SEND_PROBE_MAP : OUTCOME__LATER, "");
    receipt->module = message_bytes(missing.data, missing.size);
    return receipt;
}

/* Returns the answer if the job's bundle lacks a mapping, a source or a reusable test. */
static Receipt *resolve_mappings(const IncomingDelta *incoming) {
    g_autoptr(GError) error = NULL;
    Receipt *request = commit_mappings(incoming->farm, incoming->assignment->job, incoming->worker,
                                       incoming->delta, incoming->results, &error);
    if (error)
        return refuse_malformed(incoming, error);
    return request ? request
                   : commit_reusable(incoming->farm, incoming->assignment->job, incoming->delta,
                                     incoming->results);
}

static const Problem *find_fatal_problem(const Results *results) {
    for (size_t i = 0; i < results->n_results; i++)
        for (size_t j = 0; j < results->results[i]->n_problems; j++)
            if (results->results[i]->problems[j]->severity == SEVERITY__FATAL)
                return results->results[i]->problems[j];
    return NULL;
}

static bool has_only_failures(const Results *results) {
    for (size_t i = 0; i < results->n_results; i++)
        if (!result_may_be_sickness(results->results[i]))
            return false;
    return true;
}

static void accept(const IncomingDelta *incoming, const Worker *worker, const Counts *counts,
                   GPtrArray *modules) {
    Farm *farm = incoming->farm;
    Job *job = incoming->assignment->job;
    const Delta *delta = incoming->delta;
    Results *results = incoming->results;
    health_judge(incoming->assignment->health, worker->id, worker->poll->name, results, farm->now);
    uint64_t held_for =
        farm->policy->second_opinions && has_only_failures(results) ? worker->id : 0;
    job_record(job, farm->store, (Origin){worker->poll->name, held_for}, results,
               BYTES_OF_FIELD(delta->results), farm->now);
    job_keep_modules(job, farm->store, modules);
    uint32_t tests = (uint32_t)results->n_results;
    if (held_for)
        held_failures_add(job, farm->store, held_for, tests, BYTES_OF_FIELD(delta->counts));
    else
        job_add_counts(job, farm->store, counts, tests, BYTES_OF_FIELD(delta->counts));
    if (delta->audit)
        store_add_audit(farm->store, delta->job, held_for, delta->audit);
    for (size_t i = 0; i < results->n_results; i++) {
        Lease *lease = farm_find_lease(farm, results->results[i]->lease);
        lease->held--;
        lease->unstarted = MIN(lease->unstarted, lease->held);
        lease_set_running(lease, MIN(lease->running, lease->held));
        farm_tidy_lease(farm, lease);
    }
    const Problem *fatal = find_fatal_problem(results);
    if (fatal)
        farm_close_job_early(farm, incoming->assignment, JOB_INCOMPLETE, "%s", fatal->message);
}

static Receipt *commit_current_delta(const IncomingDelta *incoming) {
    g_autoptr(GError) error = NULL;
    g_autoptr(Counts) counts =
        unpack_message(&counts__descriptor, BYTES_OF_FIELD(incoming->delta->counts), &error);
    if (!counts)
        return refuse_malformed(incoming, error);
    Bytes packed = BYTES_OF_FIELD(incoming->delta->hit_sets);
    g_autoptr(HitSets) hit_sets = packed.size > 0
                                      ? unpack_message(&hit_sets__descriptor, packed, &error)
                                      : MESSAGE_NEW(hit_sets);
    if (!hit_sets)
        return refuse_malformed(incoming, error);
    const Worker *worker = farm_find_worker(incoming->farm, incoming->worker);
    Health *health = incoming->assignment->health;
    g_autofree char *objection =
        builds_objection(incoming->assignment->job->builds, incoming->results, counts);
    if (objection) {
        health_set_aside(health, worker->id, worker->poll->name, objection, incoming->farm->now);
        return refuse(incoming, objection);
    }
    g_autoptr(GPtrArray) modules = g_ptr_array_new_with_free_func((GDestroyNotify)module_unref);
    /* Sources take many round trips, and each would load the new modules again. */
    Receipt *obstacle = resolve_mappings(incoming);
    if (obstacle || (obstacle = resolve_modules(incoming, counts, modules)) ||
        (obstacle = resolve_probe_maps(incoming, hit_sets)))
        return obstacle;
    if (incoming->farm->policy->second_opinions &&
        health_doubt(health, worker->id, worker->poll->name, incoming->results))
        return refuse_doubted(incoming, worker);
    commit_hits_store(incoming->assignment->job, incoming->farm->store, hit_sets);
    accept(incoming, worker, counts, modules);
    return receipt_new(OUTCOME__ACCEPTED, "");
}

Receipt *commit_delta(Farm *farm, uint64_t worker, const Delta *delta) {
    Assignment *assignment = farm_find_open_job(farm, delta->job);
    if (!assignment)
        return receipt_new(OUTCOME__REFUSED, "the job is over");
    assignment->job->delta_bytes += delta_size(delta);

    g_autoptr(GError) error = NULL;
    g_autoptr(Results) results =
        unpack_message(&results__descriptor, BYTES_OF_FIELD(delta->results), &error);
    if (!results || !check_results(assignment->job, results, &error)) {
        blame_sender(farm, assignment, worker, error);
        return receipt_new(OUTCOME__REFUSED, error->message);
    }
    IncomingDelta incoming = {farm, assignment, worker, delta, results};
    if (was_accepted_before(&incoming))
        return receipt_new(OUTCOME__ACCEPTED, "");
    if (!holds_every_test(&incoming))
        return refuse(&incoming, "a lease behind it has ended");
    return commit_current_delta(&incoming);
}
