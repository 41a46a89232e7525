#include "coordinator/core/health.h"

#include "coordinator/core/held_failures.h"
#include "shared/base/log.h"
#include "shared/job/problem.h"
#include "shared/job/result.h"

enum {
    FAILURES_TO_PAUSE = 3,       /* in a row, and all in doubt */
    ACQUITTALS_TO_SET_ASIDE = 3, /* with no pass between them */
    CONFIRMATIONS_TO_TRUST = 8,  /* so that a suite that really fails does not run twice */
    MOST_OPINIONS = 3,           /* beyond the job's retries */
};

/* What is known of one worker in this job. */
typedef struct {
    uint64_t worker;
    char *name;
    char *unfit_reason;
    bool is_bystander; /* it has another platform, which says nothing of the fleet's workers */
    uint32_t passes;
    bool has_just_passed;       /* a worker sends the failures of some seconds after their passes */
    uint32_t failures_in_a_row; /* that came without any pass */
    uint32_t open_doubts;
    uint32_t acquitted; /* tests that failed here and passed elsewhere */
    uint32_t acquitted_since_pass;
    uint32_t confirmed; /* tests that failed here and elsewhere */
    TestQueue to_judge;
} WorkerRecord;

typedef struct {
    WorkerRecord *accused; /* where the test last failed */
    uint32_t attempts;
    uint32_t opinions; /* failures that left no retry */
} Doubt;

struct Health {
    Job *job;
    Store *store;
    GHashTable *connected;
    GHashTable *records;  /* worker id to WorkerRecord */
    GHashTable *doubts;   /* test index to Doubt */
    GQueue accused;       /* the records with tests that wait for another worker */
    GQueue discredited;   /* the records whose failures are yet to be taken back */
    uint32_t fit_workers; /* at the latest census: those that are not set aside */
    uint32_t proven_workers;
    uint32_t bystanders;
};

/* ---- Workers ---- */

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

static bool is_paused(const WorkerRecord *record) {
    return MIN(record->failures_in_a_row, record->open_doubts) >= FAILURES_TO_PAUSE;
}

static bool is_proven(const Health *health, const WorkerRecord *record) {
    return record && record->passes > 0 && record->acquitted == 0 && !record->unfit_reason &&
           !is_paused(record) && g_hash_table_contains(health->connected, &record->worker);
}

Health *health_new(Job *job, Store *store, GHashTable *connected) {
    Health *health = g_new(Health, 1);
    *health = (Health){
        .job = job,
        .store = store,
        .connected = connected,
        .records = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, record_free),
        .doubts = g_hash_table_new_full(NULL, NULL, NULL, g_free),
    };
    return health;
}

void health_free(Health *health) {
    g_queue_clear(&health->accused);
    g_queue_clear(&health->discredited);
    g_hash_table_unref(health->doubts);
    g_hash_table_unref(health->records);
    g_free(health);
}

void health_census(Health *health) {
    health->fit_workers = g_hash_table_size(health->connected);
    health->proven_workers = 0;
    health->bystanders = 0;
    GHashTableIter each;
    g_hash_table_iter_init(&each, health->records);
    for (WorkerRecord *record; g_hash_table_iter_next(&each, NULL, (void **)&record);) {
        health->fit_workers -=
            record->unfit_reason && g_hash_table_contains(health->connected, &record->worker);
        health->bystanders +=
            record->is_bystander && g_hash_table_contains(health->connected, &record->worker);
        health->proven_workers += is_proven(health, record);
    }
}

uint32_t health_fit_workers(const Health *health) {
    return health->fit_workers;
}

bool health_is_hopeless(const Health *health) {
    return health->fit_workers == 0 && g_hash_table_size(health->connected) > health->bystanders;
}

void health_set_aside(Health *health, uint64_t worker, const char *name, const char *reason,
                      Millis now) {
    WorkerRecord *record = record_of(health, worker, name);
    if (record->unfit_reason)
        return;
    record->unfit_reason = g_strdup(reason);
    g_queue_push_tail(&health->discredited, record);
    log_warning("worker-set-aside", "job", LOG_NUMBER(health->job->record.id), "worker", name,
                "reason", reason);
    job_record_problem(health->job, health->store,
                       problem_new(PROBLEM_WORKER_SET_ASIDE, "%s: %s", name, reason), now);
}

void health_match_platform(Health *health, uint64_t worker, const Poll *poll,
                           const char *fleet_prefix) {
    const char *wanted = health->job->record.spec->platform;
    if (!*wanted || !*poll->platform || g_str_equal(wanted, poll->platform) ||
        health_unfit_reason(health, worker))
        return;
    WorkerRecord *record = record_of(health, worker, poll->name);
    record->is_bystander = fleet_prefix && !g_str_has_prefix(poll->name, fleet_prefix);
    record->unfit_reason = g_strdup_printf("the job's programs are built for %s, and this is %s",
                                           wanted, poll->platform);
}

const char *health_unfit_reason(const Health *health, uint64_t worker) {
    const WorkerRecord *record = find_record(health, worker);
    return record ? record->unfit_reason : NULL;
}

bool health_may_take_tests(const Health *health, uint64_t worker) {
    const WorkerRecord *record = find_record(health, worker);
    return !record || (!record->unfit_reason && !is_paused(record));
}

/* ---- Doubts ---- */

static Doubt *doubt_about(const Health *health, uint32_t test) {
    return g_hash_table_lookup(health->doubts, GUINT_TO_POINTER(test));
}

static Doubt *accuse(Health *health, WorkerRecord *record, uint32_t test) {
    Doubt *doubt = doubt_about(health, test);
    if (doubt) {
        doubt->accused->open_doubts--;
    } else {
        doubt = g_new0(Doubt, 1);
        g_hash_table_insert(health->doubts, GUINT_TO_POINTER(test), doubt);
    }
    doubt->accused = record;
    record->open_doubts++;
    return doubt;
}

static bool needs_another_worker(const Health *health, const WorkerRecord *record,
                                 const TestResult *result) {
    if (result->retries_left > 0 || record->unfit_reason)
        return true;
    if (health->fit_workers < 2)
        return false;
    const Doubt *doubt = doubt_about(health, result->index);
    if (doubt)
        return !is_proven(health, record) && health->proven_workers > 0 &&
               doubt->opinions + 1 < MOST_OPINIONS;
    bool suite_is_broken =
        record->acquitted == 0 && record->confirmed >= MAX(CONFIRMATIONS_TO_TRUST, record->passes);
    /* An expected failure is the usual result of a sound worker. */
    return !suite_is_broken && (result->verdict == VERDICT__FAILED || !is_proven(health, record));
}

bool health_doubt(Health *health, uint64_t worker, const char *name, const Results *results) {
    for (size_t i = 0; i < results->n_results; i++)
        if (result_shows_health(results->results[i]))
            return false; /* only a worker of the first release sends failures with passes */
    health_census(health);
    WorkerRecord *record = record_of(health, worker, name);
    bool doubted = false;
    for (size_t i = 0; i < results->n_results; i++)
        doubted |= result_may_be_sickness(results->results[i]) &&
                   needs_another_worker(health, record, results->results[i]);
    for (size_t i = 0; doubted && i < results->n_results; i++) {
        const TestResult *result = results->results[i];
        if (!result_may_be_sickness(result))
            continue;
        Doubt *doubt = accuse(health, record, result->index);
        doubt->attempts = MAX(result->attempts, doubt->attempts + 1);
        doubt->opinions += result->retries_left == 0;
        record->failures_in_a_row += !record->has_just_passed;
    }
    record->has_just_passed &= !doubted;
    return doubted;
}

static void acquit(Health *health, WorkerRecord *accused, const WorkerRecord *judge, uint32_t test,
                   Millis now) {
    if (accused == judge)
        return;
    Problem *problem = problem_new(PROBLEM_SECOND_OPINION, "failed on %s, then passed on %s",
                                   accused->name, judge->name);
    problem->test = g_strdup(health->job->tests[test].name);
    job_record_problem(health->job, health->store, problem, now);
    if (accused->acquitted++ == 0)
        g_queue_push_tail(&health->discredited, accused);
    if (++accused->acquitted_since_pass >= ACQUITTALS_TO_SET_ASIDE &&
        accused->failures_in_a_row >= ACQUITTALS_TO_SET_ASIDE)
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
            judge->passes++;
            judge->has_just_passed = true;
            judge->failures_in_a_row = judge->acquitted_since_pass = 0;
        }
        const Doubt *doubt = doubt_about(health, result->index);
        if (!doubt)
            continue;
        WorkerRecord *accused = doubt->accused;
        g_hash_table_remove(health->doubts, GUINT_TO_POINTER(result->index));
        accused->open_doubts--;
        accused->confirmed += result->verdict == VERDICT__FAILED && accused != judge;
        if (result_shows_health(result))
            acquit(health, accused, judge, result->index, now);
    }
}

void health_rerun_discredited(Health *health) {
    for (WorkerRecord *record; (record = g_queue_pop_head(&health->discredited));) {
        g_autoptr(GArray) tests =
            held_failures_take_back(health->job, health->store, record->worker);
        for (guint i = 0; i < tests->len; i++) {
            accuse(health, record, g_array_index(tests, uint32_t, i))->attempts = 1;
            health_requeue(health, g_array_index(tests, uint32_t, i));
        }
        if (tests->len > 0)
            log_info("failures-taken-back", "job", LOG_NUMBER(health->job->record.id), "worker",
                     record->name, "tests", LOG_NUMBER(tests->len));
    }
}

bool health_requeue(Health *health, uint32_t test) {
    const Doubt *doubt = doubt_about(health, test);
    if (!doubt)
        return false;
    if (!g_queue_find(&health->accused, doubt->accused))
        g_queue_push_tail(&health->accused, doubt->accused);
    test_queue_push(&doubt->accused->to_judge, test);
    return true;
}

static bool may_judge(const Health *health, const WorkerRecord *judge,
                      const WorkerRecord *accused) {
    if (judge == accused)
        return health->fit_workers == 1;
    return is_proven(health, judge) || health->proven_workers <= is_proven(health, accused);
}

TestQueue *health_tests_to_judge(Health *health, uint64_t worker) {
    if (!health->accused.head || health_unfit_reason(health, worker))
        return NULL;
    const WorkerRecord *judge = find_record(health, worker);
    for (GList *link = health->accused.head, *next; link; link = next) {
        WorkerRecord *accused = link->data;
        next = link->next;
        if (test_queue_length(&accused->to_judge) == 0)
            g_queue_delete_link(&health->accused, link);
        else if (may_judge(health, judge, accused))
            return &accused->to_judge;
    }
    return NULL;
}

void health_each_queue(const Health *health, void (*visit)(const TestQueue *queue, void *context),
                       void *context) {
    for (const GList *link = health->accused.head; link; link = link->next)
        visit(&((const WorkerRecord *)link->data)->to_judge, context);
}

uint32_t health_earlier_attempts(const Health *health, uint32_t test) {
    const Doubt *doubt = doubt_about(health, test);
    return doubt ? doubt->attempts : 0;
}
