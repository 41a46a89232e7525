#include "coordinator/core/scheduler.h"

enum {
    LONGEST_SHARD_MS = 2000,  /* for each slot */
    SHARDS_LEFT_PER_SLOT = 4, /* shards shrink so that this many always remain */
    MOST_TESTS_IN_SHARD = 2048,
};

/* ---- Hearing ---- */

static const Holding *find_holding(const Poll *poll, uint64_t lease) {
    for (size_t i = 0; i < poll->n_holdings; i++)
        if (poll->holdings[i]->lease == lease)
            return poll->holdings[i];
    return NULL;
}

/* The job in that place of a poll's list, if it is open here too. After a restore, the worker's job
 * and ours may share only their number. */
static Assignment *open_job_in_poll(const Farm *farm, const Poll *poll, size_t place) {
    Assignment *assignment = farm_find_open_job(farm, poll->open_jobs[place]);
    uint64_t identity = place < poll->n_open_identities ? poll->open_identities[place] : 0;
    return assignment && (!identity || identity == job_identity(assignment->job->record.nonce))
               ? assignment
               : NULL;
}

static Assignment *find_job_of_poll(const Farm *farm, const Poll *poll, uint64_t job) {
    for (size_t i = 0; i < poll->n_open_jobs; i++)
        if (poll->open_jobs[i] == job)
            return open_job_in_poll(farm, poll, i);
    return NULL;
}

static void reconcile(Farm *farm, Lease *lease, const Holding *holding) {
    for (size_t i = 0; i < holding->n_crashed; i++)
        farm_release_test(farm, lease, holding->crashed[i], true);

    /* A worker lists its tests in the order in which they were granted. */
    size_t kept = 0;
    for (guint i = 0; i < lease->tests->len; i++) {
        uint32_t test = g_array_index(lease->tests, uint32_t, i);
        if (kept < holding->n_tests && holding->tests[kept] == test)
            kept++;
        else
            farm_release_test(farm, lease, test, false);
    }
    lease->unstarted = MIN(holding->unstarted, lease->held);
    lease_set_running(lease, MIN(holding->running, MAX(lease->held, 1)));
    if (lease->recall_sent) {
        lease->recall = 0;
        lease->recall_sent = false;
    }
    farm_tidy_lease(farm, lease);
}

void scheduler_hear(Farm *farm, Worker *worker, Poll *poll) {
    bool states_platform = !*worker->poll->platform && *poll->platform;
    for (guint i = 0; states_platform && i < farm->assignments->len; i++)
        health_match_platform(((Assignment *)farm->assignments->pdata[i])->health, worker->id, poll,
                              farm->policy->fleet_prefix);
    farm->slots += poll->slots - worker->poll->slots;
    message_free(worker->poll);
    worker->poll = poll;
    worker->heard = farm->now;

    for (GList *link = worker->leases.head, *next; link; link = next) {
        Lease *lease = link->data;
        next = link->next;
        const Holding *holding = find_holding(poll, lease->id);
        if (holding)
            reconcile(farm, lease, holding);
        else
            farm_end_lease(farm, lease, false);
    }
    for (size_t i = 0; i < poll->n_unfit; i++) {
        Assignment *assignment = find_job_of_poll(farm, poll, poll->unfit[i]->job);
        if (assignment)
            health_set_aside(assignment->health, worker->id, poll->name, poll->unfit[i]->reason,
                             farm->now);
    }
    for (size_t i = 0; i < poll->n_holdings; i++)
        worker->has_news |=
            poll->holdings[i]->running > 0 && !farm_find_lease(farm, poll->holdings[i]->lease);
    for (size_t i = 0; i < poll->n_open_jobs; i++)
        worker->has_news |= !open_job_in_poll(farm, poll, i);
}

/* ---- Choosing a job ---- */

static bool needs_listing(const Assignment *assignment) {
    return !assignment->job->tests && assignment->leases.length == 0;
}

static bool holds_suspect(const Worker *worker) {
    for (const GList *link = worker->leases.head; link; link = link->next)
        if (((const Lease *)link->data)->suspect)
            return true;
    return false;
}

/* Where the worker's next tests of this job would come from, or NULL if there are none for it. */
static TestQueue *source_for(Assignment *assignment, const Worker *worker) {
    TestQueue *doubted = health_tests_to_judge(assignment->health, worker->id);
    if (doubted)
        return doubted;
    if (test_queue_length(&assignment->suspects) > 0 &&
        !health_unfit_reason(assignment->health, worker->id) && !holds_suspect(worker))
        return &assignment->suspects;
    if (test_queue_length(&assignment->queue) > 0 &&
        health_may_take_tests(assignment->health, worker->id))
        return &assignment->queue;
    return NULL;
}

static bool has_work_for(Assignment *assignment, const Worker *worker) {
    if (assignment->job->record.closed)
        return false;
    return needs_listing(assignment) ? !health_unfit_reason(assignment->health, worker->id)
                                     : source_for(assignment, worker) != NULL;
}

static GHashTable *count_running_by_owner(const Farm *farm) {
    GHashTable *running = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < farm->assignments->len; i++) {
        const Assignment *assignment = farm->assignments->pdata[i];
        char *owner = assignment->job->record.spec->owner;
        guint others = GPOINTER_TO_UINT(g_hash_table_lookup(running, owner));
        g_hash_table_insert(running, owner, GUINT_TO_POINTER(others + assignment->running));
    }
    return running;
}

/* Priority, then an equal share of the slots for each owner, then for each job, then turns. */
static bool goes_before(const Assignment *a, const Assignment *b, GHashTable *running_by_owner) {
    const JobSpec *a_spec = a->job->record.spec;
    const JobSpec *b_spec = b->job->record.spec;
    if (a_spec->priority != b_spec->priority)
        return a_spec->priority > b_spec->priority;
    guint a_owner = GPOINTER_TO_UINT(g_hash_table_lookup(running_by_owner, a_spec->owner));
    guint b_owner = GPOINTER_TO_UINT(g_hash_table_lookup(running_by_owner, b_spec->owner));
    if (a_owner != b_owner)
        return a_owner < b_owner;
    return a->running != b->running ? a->running < b->running : a->served < b->served;
}

static Assignment *choose_job(const Farm *farm, const Worker *worker, bool *contested) {
    g_autoptr(GHashTable) running_by_owner = NULL;
    Assignment *best = NULL;
    for (guint i = 0; i < farm->assignments->len; i++) {
        Assignment *candidate = farm->assignments->pdata[i];
        if (!has_work_for(candidate, worker))
            continue;
        if (best && !running_by_owner)
            running_by_owner = count_running_by_owner(farm);
        if (!best || goes_before(candidate, best, running_by_owner))
            best = candidate;
    }
    *contested = running_by_owner != NULL;
    return best;
}

/* ---- Cutting a shard ---- */

/* One test for each of `idle` slots, however long. Beyond that only short ones, and only while
 * there are plenty: a test that waits behind another could have started elsewhere. */
static GArray *cut_shard(const Farm *farm, Assignment *assignment, const Worker *worker,
                         uint32_t idle) {
    GArray *tests = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    TestQueue *queue = source_for(assignment, worker);
    uint32_t most = queue == &assignment->suspects ? MIN(idle, 1) : MOST_TESTS_IN_SHARD;
    Millis slot_budget = MIN(LONGEST_SHARD_MS, test_queue_total_duration(queue) /
                                                   ((Millis)farm->slots * SHARDS_LEFT_PER_SLOT));
    Millis budget = slot_budget * worker->poll->slots;
    while (tests->len < most && test_queue_length(queue) > 0) {
        Millis duration = test_queue_next_duration(queue);
        if (tests->len >= idle && duration > MIN(slot_budget, budget))
            break;
        uint32_t test = test_queue_pop(queue);
        g_array_append_val(tests, test);
        budget -= duration;
        assignment->served += duration;
    }
    return tests;
}

static void offer_job(const Farm *farm, const Worker *worker, const Job *job, Grant *grant) {
    if (find_job_of_poll(farm, worker->poll, job->record.id))
        return;
    JobOffer *offer = MESSAGE_NEW(job_offer);
    offer->id = job->record.id;
    offer->identity = job_identity(job->record.nonce);
    offer->spec = message_copy(job->record.spec);
    offer->age_ms = (uint64_t)MAX(farm->now - job->record.submitted, 0);
    MESSAGE_APPEND(grant, jobs, offer);
}

static Shard *describe_shard(const Farm *farm, const Lease *lease) {
    const Health *health = lease->assignment->health;
    const Job *job = lease->assignment->job;
    Shard *shard = MESSAGE_NEW(shard);
    shard->lease = lease->id;
    shard->job = job->record.id;
    shard->urgent = lease->suspect;
    for (guint i = 0; i < lease->tests->len; i++) {
        TestCase *test = MESSAGE_NEW(test_case);
        test->index = g_array_index(lease->tests, uint32_t, i);
        test->name = g_strdup(job->tests[test->index].name);
        test->recipe = g_strdup(job->tests[test->index].recipe);
        test->earlier_attempts = health_earlier_attempts(health, test->index);
        test->no_retries = farm->policy->second_opinions && health_fit_workers(health) > 1;
        MESSAGE_APPEND(shard, tests, test);
    }
    return shard;
}

static Lease *lease_work(Farm *farm, Worker *worker) {
    const Poll *poll = worker->poll;
    if (poll->leaving || (poll->idle_slots == 0 && !poll->running_low))
        return NULL;
    bool contested;
    Assignment *assignment = choose_job(farm, worker, &contested);
    if (!assignment)
        return NULL;

    /* Where jobs compete, slots change hands one at a time, so that each goes to the neediest. */
    uint32_t idle = contested ? MIN(poll->idle_slots, 1) : poll->idle_slots;
    bool listing = needs_listing(assignment);
    bool suspect = !listing && source_for(assignment, worker) == &assignment->suspects;
    g_autoptr(GArray) tests = listing ? g_array_new(FALSE, FALSE, sizeof(uint32_t))
                                      : cut_shard(farm, assignment, worker, idle);
    if (listing ? idle == 0 : tests->len == 0)
        return NULL;
    Lease *lease = farm_grant_lease(farm, assignment, worker, tests);
    lease->suspect = suspect;
    lease_set_running(lease, MIN(MAX(tests->len, 1), poll->idle_slots));
    lease->unstarted = tests->len - MIN(tests->len, poll->idle_slots);
    return lease;
}

static const Job *unlisted_job_for(const Farm *farm, const Worker *worker) {
    for (guint i = 0; i < farm->assignments->len; i++) {
        const Assignment *assignment = farm->assignments->pdata[i];
        const Job *job = assignment->job;
        if (!job->tests && !job->record.closed &&
            !health_unfit_reason(assignment->health, worker->id))
            return job;
    }
    return NULL;
}

/* A job for a worker with nothing to do to open while another lists it, which can take seconds. */
static const Job *job_to_warm_up(const Farm *farm, const Worker *worker) {
    bool available = worker->poll->n_open_jobs == 0 && !worker->poll->leaving;
    return available ? unlisted_job_for(farm, worker) : NULL;
}

static void add_news(const Farm *farm, Worker *worker, Grant *grant) {
    const Poll *poll = worker->poll;
    for (size_t i = 0; i < poll->n_holdings; i++) {
        const Lease *lease = farm_find_lease(farm, poll->holdings[i]->lease);
        if (!lease || lease->worker != worker)
            MESSAGE_APPEND(grant, revoked, poll->holdings[i]->lease);
    }
    for (size_t i = 0; i < poll->n_open_jobs; i++)
        if (!open_job_in_poll(farm, poll, i))
            MESSAGE_APPEND(grant, ended_jobs, poll->open_jobs[i]);
    for (GList *link = worker->leases.head; link; link = link->next) {
        Lease *lease = link->data;
        if (lease->recall == 0)
            continue;
        Recall *recall = MESSAGE_NEW(recall);
        recall->lease = lease->id;
        recall->count = lease->recall;
        MESSAGE_APPEND(grant, recalls, recall);
        lease->recall_sent = true;
    }
    grant->lease_ms = (uint32_t)farm->policy->lease;
    grant->work_remains = farm_has_open_jobs(farm);
    grant->tests_coming = unlisted_job_for(farm, worker) != NULL;
    grant->single_job = farm->policy->single_job;
    grant->dismissed = grant->single_job && farm->has_closed_a_job;
    worker->has_news = false;
}

Grant *scheduler_answer(Farm *farm, Worker *worker, bool must_answer) {
    const Lease *lease = lease_work(farm, worker);
    const Job *job = lease ? lease->assignment->job : job_to_warm_up(farm, worker);
    if (!job && !must_answer && !worker->has_news)
        return NULL;
    Grant *grant = MESSAGE_NEW(grant);
    if (job)
        offer_job(farm, worker, job, grant);
    if (lease)
        MESSAGE_APPEND(grant, shards, describe_shard(farm, lease));
    add_news(farm, worker, grant);
    return grant;
}

/* ---- Taking over ---- */

static void rebalance_job(Assignment *assignment, const GPtrArray *idle_workers) {
    int64_t wanted = 0;
    for (guint i = 0; i < idle_workers->len; i++) {
        const Worker *worker = idle_workers->pdata[i];
        if (health_may_take_tests(assignment->health, worker->id))
            wanted += worker->poll->idle_slots;
    }
    for (GList *link = assignment->leases.head; link; link = link->next)
        wanted -= ((Lease *)link->data)->recall;

    /* The oldest leases have the longest tests, and have kept them waiting longest. */
    for (GList *link = assignment->leases.head; link && wanted > 0; link = link->next) {
        Lease *lease = link->data;
        if (lease->recall > 0 || lease->unstarted == 0)
            continue;
        lease->recall = (uint32_t)MAX((lease->unstarted + 1) / 2, MIN(wanted, lease->unstarted));
        lease->worker->has_news = true;
        wanted -= lease->recall;
    }
}

void scheduler_rebalance(Farm *farm) {
    g_autoptr(GPtrArray) idle_workers = g_ptr_array_new();
    for (guint i = 0; i < farm->workers->len; i++) {
        Worker *worker = farm->workers->pdata[i];
        if (worker->waiting && worker->poll->idle_slots > 0 && !worker->poll->leaving)
            g_ptr_array_add(idle_workers, worker);
    }
    for (guint i = 0; i < farm->assignments->len && idle_workers->len > 0; i++)
        rebalance_job(farm->assignments->pdata[i], idle_workers);
}
