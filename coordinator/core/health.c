#include "coordinator/core/health.h"

#include "shared/base/log.h"
#include "shared/job/problem.h"
#include "shared/job/result.h"

enum {
    FAILURES_TO_DOUBT = 3, /* in a row, of a worker that has passed a test before */
    ACQUITTALS_TO_SET_ASIDE = 3,
    CONFIRMATIONS_TO_TRUST = 8, /* so that a suite that really fails does not run twice */
};

/* What is known of one worker in this job. */
typedef struct {
    uint64_t worker;
    char *name;
    char *unfit_reason;
    bool has_passed;
    uint32_t failures_in_a_row;
    uint32_t open_doubts;
    uint32_t acquitted; /* since its last pass: tests that failed here and passed elsewhere */
    uint32_t confirmed;
    TestQueue to_judge;
} WorkerRecord;

struct Health {
    Job *job;
    Store *store;
    GHashTable *connected;
    GHashTable *records;     /* worker id to WorkerRecord */
    GHashTable *doubts;      /* test index to the record of the worker where it failed */
    GQueue accused;          /* the records with tests that wait for a second opinion */
    uint32_t fit_workers;    /* at the latest census: those that are not set aside */
    uint32_t proven_workers; /* of those, the ones that pass tests and are in no doubt */
};

static void record_free(void *data) {
    WorkerRecord *record = data;
    test_queue_clear(&record->to_judge);
    g_free(record->unfit_reason);
    g_free(record->name);
    g_free(record);
}

static WorkerRecord *find_record(const Health *health, uint64_t worker) {
    return g_hash_table_lookup(health->records, &worker);
}

static WorkerRecord *record_of(Health *health, uint64_t worker, const char *name) {
    WorkerRecord *record = find_record(health, worker);
    if (!record) {
        record = g_new(WorkerRecord, 1);
        *record = (WorkerRecord){.worker = worker, .name = g_strdup(name)};
        test_queue_init(&record->to_judge, health->job);
        g_hash_table_insert(health->records, &record->worker, record);
    }
    return record;
}

static bool is_proven(const WorkerRecord *record) {
    return record && record->has_passed && record->open_doubts == 0 && record->acquitted == 0 &&
           !record->unfit_reason;
}

Health *health_new(Job *job, Store *store, GHashTable *connected) {
    Health *health = g_new(Health, 1);
    *health = (Health){.job = job, .store = store, .connected = connected};
    health->records = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, record_free);
    health->doubts = g_hash_table_new(NULL, NULL);
    return health;
}

void health_free(Health *health) {
    g_queue_clear(&health->accused);
    g_hash_table_unref(health->doubts);
    g_hash_table_unref(health->records);
    g_free(health);
}

void health_census(Health *health) {
    health->fit_workers = g_hash_table_size(health->connected);
    health->proven_workers = 0;
    GHashTableIter each;
    g_hash_table_iter_init(&each, health->records);
    for (WorkerRecord *record; g_hash_table_iter_next(&each, NULL, (void **)&record);) {
        if (g_hash_table_contains(health->connected, &record->worker)) {
            health->fit_workers -= record->unfit_reason != NULL;
            health->proven_workers += is_proven(record);
        }
    }
}

uint32_t health_fit_workers(const Health *health) {
    return health->fit_workers;
}

void health_set_aside(Health *health, uint64_t worker, const char *name, const char *reason,
                      Millis now) {
    WorkerRecord *record = record_of(health, worker, name);
    if (record->unfit_reason)
        return;
    record->unfit_reason = g_strdup(reason);
    log_warning("worker-set-aside", "job", LOG_NUMBER(health->job->record.id), "worker", name,
                "reason", reason);
    job_record_problem(health->job, health->store,
                       problem_new(PROBLEM_WORKER_SET_ASIDE, "%s: %s", name, reason), now);
}

const char *health_unfit_reason(const Health *health, uint64_t worker) {
    const WorkerRecord *record = find_record(health, worker);
    return record ? record->unfit_reason : NULL;
}

bool health_may_take_tests(const Health *health, uint64_t worker) {
    const WorkerRecord *record = find_record(health, worker);
    return !record || (!record->unfit_reason && record->open_doubts < FAILURES_TO_DOUBT);
}

static WorkerRecord *doubter_of(const Health *health, uint32_t test) {
    return g_hash_table_lookup(health->doubts, GUINT_TO_POINTER(test));
}

static bool is_fresh_failure(const Health *health, const TestResult *result) {
    return result_may_be_sickness(result) && !doubter_of(health, result->index);
}

bool health_doubt(Health *health, uint64_t worker, const char *name, const Results *results) {
    uint32_t failures = 0;
    for (size_t i = 0; i < results->n_results; i++) {
        if (result_shows_health(results->results[i]))
            return false;
        failures += is_fresh_failure(health, results->results[i]);
    }
    if (failures == 0)
        return false;
    health_census(health);
    WorkerRecord *record = record_of(health, worker, name);
    bool has_colleague = health->fit_workers > (record->unfit_reason ? 0 : 1);
    bool trusted = record->confirmed >= CONFIRMATIONS_TO_TRUST && record->acquitted == 0;
    bool ordinary = is_proven(record) && record->failures_in_a_row + failures < FAILURES_TO_DOUBT;
    if (!has_colleague || trusted || ordinary)
        return false;

    for (size_t i = 0; i < results->n_results; i++)
        if (is_fresh_failure(health, results->results[i]))
            g_hash_table_insert(health->doubts, GUINT_TO_POINTER(results->results[i]->index),
                                record);
    record->open_doubts += failures;
    record->failures_in_a_row += failures;
    return true;
}

static void acquit(Health *health, WorkerRecord *accused, const WorkerRecord *judge, uint32_t test,
                   Millis now) {
    Problem *problem = problem_new(PROBLEM_SECOND_OPINION, "failed on %s, then passed on %s",
                                   accused->name, judge->name);
    problem->test = g_strdup(health->job->tests[test].name);
    job_record_problem(health->job, health->store, problem, now);
    if (accused != judge && ++accused->acquitted >= ACQUITTALS_TO_SET_ASIDE)
        health_set_aside(health, accused->worker, accused->name,
                         "every test fails there, though the same tests pass on other workers",
                         now);
}

void health_judge(Health *health, uint64_t worker, const char *name, const Results *results,
                  Millis now) {
    WorkerRecord *judge = record_of(health, worker, name);
    for (size_t i = 0; i < results->n_results; i++) {
        const TestResult *result = results->results[i];
        if (result_shows_health(result)) {
            judge->has_passed = true;
            judge->failures_in_a_row = judge->acquitted = 0;
        }
        judge->failures_in_a_row += result_may_be_sickness(result);

        WorkerRecord *accused = doubter_of(health, result->index);
        if (!accused)
            continue;
        g_hash_table_remove(health->doubts, GUINT_TO_POINTER(result->index));
        accused->open_doubts--;
        accused->confirmed += result->verdict == VERDICT__FAILED && accused != judge;
        if (result_shows_health(result))
            acquit(health, accused, judge, result->index, now);
    }
}

bool health_requeue(Health *health, uint32_t test) {
    WorkerRecord *accused = doubter_of(health, test);
    if (!accused)
        return false;
    if (!g_queue_find(&health->accused, accused))
        g_queue_push_tail(&health->accused, accused);
    test_queue_push(&accused->to_judge, test);
    return true;
}

TestQueue *health_tests_to_judge(Health *health, uint64_t worker) {
    if (!health->accused.head || health_unfit_reason(health, worker))
        return NULL;
    const WorkerRecord *judge = find_record(health, worker);
    if (health->proven_workers > 0 && !is_proven(judge))
        return NULL;
    for (GList *link = health->accused.head, *next; link; link = next) {
        WorkerRecord *accused = link->data;
        next = link->next;
        if (test_queue_length(&accused->to_judge) == 0)
            g_queue_delete_link(&health->accused, link);
        else if (accused != judge || health->fit_workers == 1)
            return &accused->to_judge;
    }
    return NULL;
}
