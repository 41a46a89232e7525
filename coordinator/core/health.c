#include "coordinator/core/health.h"

#include "shared/base/log.h"
#include "shared/job/problem.h"
#include "shared/job/result.h"

enum {
    FAILURES_TO_DOUBT = 3, /* in a row, of a worker that has passed a test before */
    ACQUITTALS_TO_SET_ASIDE = 3,
    CONFIRMATIONS_TO_TRUST = 8, /* so that a suite that really fails does not run twice */
};

struct WorkerHealth {
    uint64_t worker;
    char *name;
    char *unfit_reason;
    bool has_passed;
    uint32_t failures_in_a_row;
    uint32_t open_doubts;
    uint32_t acquitted; /* since its last pass: tests that failed here and passed elsewhere */
    uint32_t confirmed;
    TestQueue to_judge;
};

static void worker_health_free(void *data) {
    WorkerHealth *health = data;
    test_queue_clear(&health->to_judge);
    g_free(health->unfit_reason);
    g_free(health->name);
    g_free(health);
}

static WorkerHealth *find_health(const Assignment *assignment, uint64_t worker) {
    return g_hash_table_lookup(assignment->worker_health, &worker);
}

static WorkerHealth *health_of(Assignment *assignment, uint64_t worker, const char *name) {
    WorkerHealth *health = find_health(assignment, worker);
    if (!health) {
        health = g_new(WorkerHealth, 1);
        *health = (WorkerHealth){.worker = worker, .name = g_strdup(name)};
        test_queue_init(&health->to_judge, assignment->job);
        g_hash_table_insert(assignment->worker_health, &health->worker, health);
    }
    return health;
}

static bool is_proven(const WorkerHealth *health) {
    return health && health->has_passed && health->open_doubts == 0 && health->acquitted == 0 &&
           !health->unfit_reason;
}

void health_init(Assignment *assignment) {
    assignment->worker_health =
        g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, worker_health_free);
    assignment->doubts = g_hash_table_new(NULL, NULL);
}

void health_clear(Assignment *assignment) {
    g_queue_clear(&assignment->accused);
    g_hash_table_unref(assignment->doubts);
    g_hash_table_unref(assignment->worker_health);
}

void health_census(const Farm *farm, Assignment *assignment) {
    assignment->fit_workers = farm->workers->len;
    assignment->proven_workers = 0;
    GHashTableIter each;
    g_hash_table_iter_init(&each, assignment->worker_health);
    for (WorkerHealth *health; g_hash_table_iter_next(&each, NULL, (void **)&health);) {
        if (farm_find_worker(farm, health->worker)) {
            assignment->fit_workers -= health->unfit_reason != NULL;
            assignment->proven_workers += is_proven(health);
        }
    }
}

void health_set_aside(Farm *farm, Assignment *assignment, uint64_t worker, const char *name,
                      const char *reason) {
    WorkerHealth *health = health_of(assignment, worker, name);
    if (health->unfit_reason)
        return;
    health->unfit_reason = g_strdup(reason);
    log_warning("worker-set-aside", "job", LOG_NUMBER(assignment->job->record.id), "worker", name,
                "reason", reason);
    job_record_problem(assignment->job, farm->store,
                       problem_new(SEVERITY__NOTE, "worker-set-aside", "%s: %s", name, reason),
                       farm->now);
}

const char *health_unfit_reason(const Assignment *assignment, const Worker *worker) {
    const WorkerHealth *health = find_health(assignment, worker->id);
    return health ? health->unfit_reason : NULL;
}

bool health_may_take_tests(const Assignment *assignment, const Worker *worker) {
    const WorkerHealth *health = find_health(assignment, worker->id);
    return !health || (!health->unfit_reason && health->open_doubts < FAILURES_TO_DOUBT);
}

static WorkerHealth *doubter_of(const Assignment *assignment, uint32_t test) {
    return g_hash_table_lookup(assignment->doubts, GUINT_TO_POINTER(test));
}

static bool is_fresh_failure(const Assignment *assignment, const TestResult *result) {
    return result_may_be_sickness(result) && !doubter_of(assignment, result->index);
}

bool health_doubt(const Farm *farm, Assignment *assignment, const Worker *worker,
                  const Results *results) {
    uint32_t failures = 0;
    for (size_t i = 0; i < results->n_results; i++) {
        if (result_shows_health(results->results[i]))
            return false;
        failures += is_fresh_failure(assignment, results->results[i]);
    }
    if (failures == 0 || !farm->policy->second_opinions)
        return false;
    health_census(farm, assignment);
    WorkerHealth *health = health_of(assignment, worker->id, worker->poll->name);
    bool has_colleague = assignment->fit_workers > (health->unfit_reason ? 0 : 1);
    bool trusted = health->confirmed >= CONFIRMATIONS_TO_TRUST && health->acquitted == 0;
    bool ordinary = is_proven(health) && health->failures_in_a_row + failures < FAILURES_TO_DOUBT;
    if (!has_colleague || trusted || ordinary)
        return false;

    for (size_t i = 0; i < results->n_results; i++)
        if (is_fresh_failure(assignment, results->results[i]))
            g_hash_table_insert(assignment->doubts, GUINT_TO_POINTER(results->results[i]->index),
                                health);
    health->open_doubts += failures;
    health->failures_in_a_row += failures;
    return true;
}

static void acquit(Farm *farm, Assignment *assignment, WorkerHealth *accused,
                   const WorkerHealth *judge, uint32_t test) {
    Problem *problem = problem_new(SEVERITY__NOTE, "second-opinion",
                                   "failed on %s, then passed on %s", accused->name, judge->name);
    problem->test = g_strdup(assignment->job->tests[test].name);
    job_record_problem(assignment->job, farm->store, problem, farm->now);
    if (accused != judge && ++accused->acquitted >= ACQUITTALS_TO_SET_ASIDE)
        health_set_aside(farm, assignment, accused->worker, accused->name,
                         "every test fails there, though the same tests pass on other workers");
}

void health_judge(Farm *farm, Assignment *assignment, const Worker *worker,
                  const Results *results) {
    WorkerHealth *judge = health_of(assignment, worker->id, worker->poll->name);
    for (size_t i = 0; i < results->n_results; i++) {
        const TestResult *result = results->results[i];
        if (result_shows_health(result)) {
            judge->has_passed = true;
            judge->failures_in_a_row = judge->acquitted = 0;
        }
        judge->failures_in_a_row += result_may_be_sickness(result);

        WorkerHealth *accused = doubter_of(assignment, result->index);
        if (!accused)
            continue;
        g_hash_table_remove(assignment->doubts, GUINT_TO_POINTER(result->index));
        accused->open_doubts--;
        accused->confirmed += result->verdict == VERDICT__FAILED && accused != judge;
        if (result_shows_health(result))
            acquit(farm, assignment, accused, judge, result->index);
    }
}

bool health_requeue(Assignment *assignment, uint32_t test) {
    WorkerHealth *accused = doubter_of(assignment, test);
    if (!accused)
        return false;
    if (!g_queue_find(&assignment->accused, accused))
        g_queue_push_tail(&assignment->accused, accused);
    test_queue_push(&accused->to_judge, test);
    return true;
}

TestQueue *health_tests_to_judge(Assignment *assignment, const Worker *worker) {
    if (!assignment->accused.head || health_unfit_reason(assignment, worker))
        return NULL;
    const WorkerHealth *judge = find_health(assignment, worker->id);
    if (assignment->proven_workers > 0 && !is_proven(judge))
        return NULL;
    for (GList *link = assignment->accused.head, *next; link; link = next) {
        WorkerHealth *accused = link->data;
        next = link->next;
        if (test_queue_length(&accused->to_judge) == 0)
            g_queue_delete_link(&assignment->accused, link);
        else if (accused != judge || assignment->fit_workers == 1)
            return &accused->to_judge;
    }
    return NULL;
}
