/* The coordinator's side of leases. These hold between any two calls:
 *
 * - A test is queued, leased or done. A leased test names the one lease that holds it, and a done
 *   test names the lease under which it was done. A done test changes again only if its failure is
 *   taken back (held_failures.h).
 * - A lease's list of tests never changes. A test leaves its lease by a change of its own state,
 *   and `held` counts the tests that remain. The store records only the grant, so after a restart
 *   the latest lease that names an unfinished test holds it.
 * - Lease ids come from the store and never repeat. A result that names an ended lease can
 *   therefore never be taken for a current one.
 * - A lease has no timer of its own. All of a worker's leases end when the worker has been silent
 *   for the policy's lease time. */
#include "coordinator/core/farm.h"

#include "coordinator/core/held_failures.h"
#include "coordinator/core/job_load.h"
#include "coordinator/store/lost_workers.h"
#include "coordinator/store/trend.h"
#include "shared/base/log.h"
#include "shared/job/packed.h"
#include "shared/job/problem.h"

/* A lost worker takes innocent tests with it. So after two losses a test runs apart from every
 * other such test, and only two more losses convict it. */
enum {
    STRIKES_TO_SUSPECT = 2,
    STRIKES_TO_GIVE_UP = 4,
};

static void lease_free(void *data) {
    Lease *lease = data;
    g_array_unref(lease->tests);
    g_free(lease);
}

static void worker_free(void *data) {
    Worker *worker = data;
    message_free(worker->poll);
    g_free(worker);
}

static void assignment_free(void *data) {
    Assignment *assignment = data;
    health_free(assignment->health);
    test_queue_clear(&assignment->queue);
    test_queue_clear(&assignment->suspects);
    job_unref(assignment->job);
    g_free(assignment->obstacle);
    g_free(assignment);
}

/* ---- Leases ---- */

Lease *farm_find_lease(const Farm *farm, uint64_t id) {
    return g_hash_table_lookup(farm->leases_by_id, &id);
}

bool lease_holds(const Lease *lease, uint32_t test) {
    const Job *job = lease->assignment->job;
    return test < job->test_count && job->tests[test].state == TEST_LEASED &&
           job->tests[test].lease == lease->id;
}

void lease_set_running(Lease *lease, uint32_t running) {
    lease->assignment->running += running - lease->running;
    lease->running = running;
}

static Lease *add_lease(Farm *farm, uint64_t id, Assignment *assignment, Worker *worker,
                        GArray *tests) {
    Lease *lease = g_new(Lease, 1);
    *lease = (Lease){
        .id = id,
        .assignment = assignment,
        .worker = worker,
        .granted = farm->now,
        .tests = g_array_ref(tests),
        .in_assignment.data = lease,
        .in_worker.data = lease,
    };
    Job *job = assignment->job;
    for (guint i = 0; i < tests->len; i++) {
        uint32_t index = g_array_index(tests, uint32_t, i);
        if (index >= job->test_count || job->tests[index].state == TEST_DONE)
            continue;
        /* A stored lease still names the tests that it gave back, so a later one overrides it. */
        Test *test = &job->tests[index];
        if (test->state == TEST_LEASED)
            farm_find_lease(farm, test->lease)->held--;
        test->state = TEST_LEASED;
        test->lease = id;
        lease->held++;
    }
    g_queue_push_tail_link(&assignment->leases, &lease->in_assignment);
    g_queue_push_tail_link(&worker->leases, &lease->in_worker);
    g_hash_table_insert(farm->leases_by_id, &lease->id, lease);
    return lease;
}

Lease *farm_grant_lease(Farm *farm, Assignment *assignment, Worker *worker, GArray *tests) {
    uint64_t id = store_add_lease(farm->store, assignment->job->record.id, worker->id,
                                  worker->poll->name, tests);
    /* A store that has failed gives no ids, and this farm is about to be thrown away. */
    while (farm_find_lease(farm, id))
        id++;
    return add_lease(farm, id, assignment, worker, tests);
}

static void give_up_test(Farm *farm, const Lease *lease, uint32_t index) {
    Job *job = lease->assignment->job;
    Problem *problem =
        problem_new(PROBLEM_KILLS_WORKER,
                    "given up: its worker was lost %d times while it held this test, "
                    "last %s. Run it by hand, or leave it out with --filter-out",
                    STRIKES_TO_GIVE_UP, lease->worker->poll->name);
    problem->test = g_strdup(job->tests[index].name);
    log_warning("test-given-up", "job", LOG_NUMBER(job->record.id), "test", problem->test);

    TestResult *result = MESSAGE_NEW(test_result);
    result->index = index;
    MESSAGE_APPEND(result, problems, problem);
    g_autoptr(Results) results = MESSAGE_NEW(results);
    MESSAGE_APPEND(results, results, result);
    ProtobufCBinaryData packed = pack_message(results);
    health_judge(lease->assignment->health, lease->worker->id, lease->worker->poll->name, results,
                 farm->now);
    job_record(job, farm->store, (Origin){"", 0}, results, BYTES_OF_FIELD(packed), farm->now);
    g_free(packed.data);
}

void farm_release_test(Farm *farm, Lease *lease, uint32_t index, bool strike) {
    if (!lease_holds(lease, index))
        return;
    Assignment *assignment = lease->assignment;
    Test *test = &assignment->job->tests[index];
    lease->held--;
    test->state = TEST_QUEUED;
    test->strikes += strike;
    if (test->strikes >= STRIKES_TO_GIVE_UP)
        give_up_test(farm, lease, index);
    else if (test->strikes >= STRIKES_TO_SUSPECT)
        test_queue_push(&assignment->suspects, index);
    else if (!health_requeue(assignment->health, index))
        test_queue_push(&assignment->queue, index);
}

void farm_end_lease(Farm *farm, Lease *lease, bool strike) {
    for (guint i = 0; i < lease->tests->len && lease->held > 0; i++)
        farm_release_test(farm, lease, g_array_index(lease->tests, uint32_t, i), strike);
    if (lease->tests->len == 0)
        lease->assignment->listing_strikes += strike;
    lease_set_running(lease, 0);
    store_remove_lease(farm->store, lease->id);
    g_queue_unlink(&lease->assignment->leases, &lease->in_assignment);
    g_queue_unlink(&lease->worker->leases, &lease->in_worker);
    g_hash_table_remove(farm->leases_by_id, &lease->id);
}

void farm_tidy_lease(Farm *farm, Lease *lease) {
    if (lease->tests->len > 0 && lease->held == 0)
        farm_end_lease(farm, lease, false);
}

/* ---- Workers ---- */

Worker *farm_find_worker(const Farm *farm, uint64_t id) {
    return g_hash_table_lookup(farm->workers_by_id, &id);
}

Worker *farm_add_worker(Farm *farm, uint64_t id) {
    Worker *worker = g_new(Worker, 1);
    *worker = (Worker){.id = id, .poll = MESSAGE_NEW(poll), .heard = farm->now};
    g_ptr_array_add(farm->workers, worker);
    g_hash_table_insert(farm->workers_by_id, &worker->id, worker);
    return worker;
}

void farm_remove_worker(Farm *farm, Worker *worker, bool lost) {
    while (worker->leases.head) {
        Lease *lease = worker->leases.head->data;
        if (lost)
            lost_workers_add(farm->store, lease->assignment->job->record.id,
                             &(LostWorker){worker->poll->name, farm->now, lease->held});
        farm_end_lease(farm, lease, lost);
    }
    farm->slots -= worker->poll->slots;
    g_hash_table_remove(farm->workers_by_id, &worker->id);
    g_ptr_array_remove(farm->workers, worker);
}

/* ---- Jobs ---- */

Assignment *farm_find_job(const Farm *farm, uint64_t id) {
    return g_hash_table_lookup(farm->assignments_by_id, &id);
}

Assignment *farm_find_open_job(const Farm *farm, uint64_t id) {
    Assignment *assignment = farm_find_job(farm, id);
    return assignment && !assignment->job->record.closed ? assignment : NULL;
}

bool farm_has_open_jobs(const Farm *farm) {
    for (guint i = 0; i < farm->assignments->len; i++)
        if (!((Assignment *)farm->assignments->pdata[i])->job->record.closed)
            return true;
    return false;
}

uint64_t farm_demand_of(const Assignment *assignment) {
    const Job *job = assignment->job;
    if (job->record.closed || assignment->unservable_since != NEVER)
        return 0;
    return job->tests ? job->test_count - job->done_count : 1;
}

Assignment *farm_add_job(Farm *farm, Job *job) {
    Assignment *assignment = g_new(Assignment, 1);
    *assignment = (Assignment){.job = job, .unservable_since = NEVER};
    test_queue_init(&assignment->queue, job);
    test_queue_init(&assignment->suspects, job);
    assignment->health = health_new(job, farm->store, farm->workers_by_id);
    /* It joins level with the others, so that it is not owed their whole past. */
    for (guint i = 0; i < farm->assignments->len; i++) {
        Millis served = ((Assignment *)farm->assignments->pdata[i])->served;
        assignment->served = i == 0 ? served : MIN(assignment->served, served);
    }
    g_ptr_array_add(farm->assignments, assignment);
    g_hash_table_insert(farm->assignments_by_id, &job->record.id, assignment);
    return assignment;
}

static void queue_tests(Farm *farm, Assignment *assignment) {
    Job *job = assignment->job;
    g_autoptr(SuiteTimes) times = history_read(farm->history, job->record.spec->suite);
    for (uint32_t i = 0; i < job->test_count; i++) {
        Test *test = &job->tests[i];
        uint32_t recorded = test->state == TEST_DONE ? 0 : suite_times_find(times, test->name);
        if (recorded)
            test->duration_ms = recorded;
        if (test->state == TEST_QUEUED)
            test_queue_push(&assignment->queue, i);
    }
}

static void end_leases(Farm *farm, Assignment *assignment) {
    while (assignment->leases.head)
        farm_end_lease(farm, assignment->leases.head->data, false);
}

void farm_start_job(Farm *farm, Assignment *assignment, const Listing *listing) {
    end_leases(farm, assignment);
    job_set_tests(assignment->job, listing);
    queue_tests(farm, assignment);
}

static void close_job(Farm *farm, Assignment *assignment) {
    JobRecord *record = &assignment->job->record;
    end_leases(farm, assignment);
    held_failures_release(assignment->job, farm->store);
    record->closed = true;
    store_close_job(farm->store, record);
    farm->has_closed_a_job = true;
    for (guint i = 0; i < farm->workers->len; i++)
        ((Worker *)farm->workers->pdata[i])->has_news = true;
}

void farm_close_job_early(Farm *farm, Assignment *assignment, JobOutcome outcome,
                          const char *format, ...) {
    JobRecord *record = &assignment->job->record;
    va_list arguments;
    va_start(arguments, format);
    record->early_reason = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    record->early_outcome = outcome;
    close_job(farm, assignment);
}

void farm_close_job_if_complete(Farm *farm, Assignment *assignment) {
    const Job *job = assignment->job;
    if (job->record.closed)
        return;
    health_rerun_discredited(assignment->health);
    if (job->is_damaged || (job->tests && job->done_count == job->test_count))
        close_job(farm, assignment);
    else if (assignment->listing_strikes >= STRIKES_TO_GIVE_UP)
        farm_close_job_early(farm, assignment, JOB_INCOMPLETE,
                             "%d workers were lost while they listed the suite",
                             STRIKES_TO_GIVE_UP);
}

static void remember_times(const Farm *farm, const Job *job) {
    if (job->done_count == 0 || job_only_explains(job))
        return;
    g_autoptr(SuiteTimes) times = history_read(farm->history, job->record.spec->suite);
    for (uint32_t i = 0; i < job->test_count; i++)
        if (job->tests[i].verdict != VERDICT__NOT_RUN)
            suite_times_set(times, job->tests[i].name, job->tests[i].duration_ms);
    history_write(farm->history, times, job->test_count, farm->now);
}

void farm_finish_job(Farm *farm, Assignment *assignment, const JobStatus *status) {
    store_set_final_status(farm->store, status, farm->now);
    if (status->n_artifacts > 0) /* what is damaged may not let itself be deleted */
        store_drop_working_data(farm->store, status->id);
    trend_add(farm->store, assignment->job->record.spec, status, farm->now);
    remember_times(farm, assignment->job);
    g_hash_table_remove(farm->assignments_by_id, &status->id);
    g_ptr_array_remove(farm->assignments, assignment);
}

/* ---- The whole ---- */

static void load_lease(uint64_t id, uint64_t job, uint64_t worker_id, const char *worker_name,
                       GArray *tests, void *context) {
    Farm *farm = context;
    Assignment *assignment = farm_find_open_job(farm, job);
    if (!assignment)
        return;
    Worker *worker = farm_find_worker(farm, worker_id);
    if (!worker) {
        worker = farm_add_worker(farm, worker_id);
        worker->poll->name = g_strdup(worker_name);
    }
    add_lease(farm, id, assignment, worker, tests);
}

/* Damage costs this job alone. Its rows stay until it expires. */
static void load_job(Farm *farm, uint64_t id) {
    g_autoptr(GError) damage = NULL;
    Job *job = job_load(farm->store, id, &damage);
    if (job)
        farm_add_job(farm, job);
    if (!damage)
        return;
    log_warning("job-damaged", "job", LOG_NUMBER(id), "cause", damage->message);
    g_autoptr(JobStatus) status = damaged_job_status(id, damage->message);
    store_set_final_status(farm->store, status, farm->now);
}

Farm *farm_load(const FarmPolicy *policy, Store *store, History *history, Millis now) {
    Farm *farm = g_new(Farm, 1);
    *farm = (Farm){
        .policy = policy,
        .store = store,
        .history = history,
        .now = now,
        .assignments = g_ptr_array_new_with_free_func(assignment_free),
        .assignments_by_id = g_hash_table_new(g_int64_hash, g_int64_equal),
        .workers = g_ptr_array_new_with_free_func(worker_free),
        .workers_by_id = g_hash_table_new(g_int64_hash, g_int64_equal),
        .leases_by_id = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, lease_free),
        .uploads = g_hash_table_new_full(content_hash_bucket, content_hash_equal, NULL, g_free),
    };
    g_autoptr(GArray) ids = store_unfinished_jobs(store);
    for (guint i = 0; i < ids->len; i++) {
        load_job(farm, g_array_index(ids, uint64_t, i));
    }
    store_each_lease(store, load_lease, farm);
    for (guint i = 0; i < farm->assignments->len; i++)
        queue_tests(farm, farm->assignments->pdata[i]);
    return farm;
}

void farm_free(Farm *farm) {
    if (!farm)
        return;
    g_hash_table_unref(farm->uploads);
    g_hash_table_unref(farm->leases_by_id);
    g_hash_table_unref(farm->workers_by_id);
    g_ptr_array_unref(farm->workers);
    g_hash_table_unref(farm->assignments_by_id);
    g_ptr_array_unref(farm->assignments);
    g_free(farm->absence);
    g_free(farm);
}
