#include "coordinator/core/coordinator.h"

#include "coordinator/core/commit.h"
#include "coordinator/core/job_closing.h"
#include "coordinator/core/modules.h"
#include "coordinator/core/scheduler.h"
#include "coordinator/core/status.h"
#include "shared/base/log.h"
#include "shared/job/limits.h"
#include "shared/job/spec.h"

enum {
    LONGEST_WAIT_MS = 10 * 1000,
    PAUSE_AFTER_STORE_FAILURE_MS = 1000,
    FINISHED_JOBS_SHOWN = 20,
};

/* A request that has not been replied to. */
struct Call {
    void *sender;
    Request *request;
    Millis due; /* when it must be answered */
    Reply *reply;
};

struct Coordinator {
    FarmPolicy policy;
    Store *store;
    History *history;
    ReplyHandler *send_reply;
    Farm *farm;
    GQueue answered; /* calls whose replies wait for the commit */
    GQueue watchers; /* calls that wait for a job to be done */
    char *trouble;
    Millis troubled_at;
    Millis settled_at;
    CoordinatorCounters counters;
};

static void answer(Coordinator *coordinator, Call *call, Reply *reply) {
    call->reply = reply;
    g_queue_push_tail(&coordinator->answered, call);
}

/* `instead`, if given, replaces every reply. */
static void send_replies(Coordinator *coordinator, const Reply *instead) {
    for (Call *call; (call = g_queue_pop_head(&coordinator->answered));) {
        coordinator->send_reply(call->sender, instead ? instead : call->reply);
        message_free(call->reply);
        message_free(call->request);
        g_free(call);
    }
}

/* ---- Workers ---- */

static void dismiss_poll(Coordinator *coordinator, Worker *worker) {
    if (worker->waiting)
        answer(coordinator, g_steal_pointer(&worker->waiting),
               reply_refusal(REFUSAL_KIND__TRY_AGAIN, "this poll is out of date"));
}

static void lose_worker(Coordinator *coordinator, Worker *worker) {
    if (!worker->poll->leaving || worker->leases.length > 0) {
        log_warning("worker-lost", "worker", worker->poll->name, "leases",
                    LOG_NUMBER(worker->leases.length));
        coordinator->counters.workers_lost++;
    }
    dismiss_poll(coordinator, worker);
    farm_remove_worker(coordinator->farm, worker, !worker->poll->leaving);
}

void coordinator_lose_worker(Coordinator *coordinator, uint64_t id) {
    Worker *worker = coordinator->farm ? farm_find_worker(coordinator->farm, id) : NULL;
    if (worker)
        lose_worker(coordinator, worker);
}

static Reply *receive_poll(Coordinator *coordinator, Call *call) {
    Farm *farm = coordinator->farm;
    const Poll *poll = call->request->poll;
    if (poll->slots == 0 || poll->slots > MAX_SLOTS || poll->idle_slots > poll->slots)
        return reply_refusal(REFUSAL_KIND__BAD_REQUEST, "a worker has from 1 to %d slots",
                             MAX_SLOTS);
    Worker *worker = farm_find_worker(farm, call->request->worker);
    if (worker && poll->sequence <= worker->poll->sequence)
        return reply_refusal(REFUSAL_KIND__TRY_AGAIN, "this poll is out of date");
    if (!worker && farm->workers->len >= MAX_WORKERS)
        return reply_refusal(REFUSAL_KIND__TRY_AGAIN, "the limit of %d workers is reached",
                             MAX_WORKERS);
    if (!worker) {
        worker = farm_add_worker(farm, call->request->worker);
        log_info("worker-joined", "worker", poll->name, "slots", LOG_NUMBER(poll->slots));
    }
    dismiss_poll(coordinator, worker);
    worker->waiting = call;
    call->due = farm->now + MIN(poll->wait_ms, farm->policy->lease / 2);
    scheduler_hear(farm, worker, g_steal_pointer(&call->request->poll));
    return NULL;
}

static Reply *receive_delta(Coordinator *coordinator, const Request *request) {
    Receipt *receipt = commit_delta(coordinator->farm, request->worker, request->delta);
    coordinator->counters.deltas_accepted += receipt->outcome == OUTCOME__ACCEPTED;
    coordinator->counters.deltas_refused += receipt->outcome == OUTCOME__REFUSED;
    coordinator->counters.delta_bytes += delta_size(request->delta);
    return reply_new(receipt);
}

/* A coordinator that was frozen or busy has heard nobody. No worker or test is to blame. */
static void excuse_stall(Farm *farm, Millis stall) {
    if (stall < farm->policy->lease / 3)
        return;
    log_warning("stalled", "ms", LOG_NUMBER(stall));
    for (guint i = 0; i < farm->workers->len; i++) {
        Worker *worker = farm->workers->pdata[i];
        worker->heard = MIN(worker->heard + stall, farm->now);
    }
}

static void expire_workers(Coordinator *coordinator) {
    Farm *farm = coordinator->farm;
    for (guint i = farm->workers->len; i-- > 0;) {
        Worker *worker = farm->workers->pdata[i];
        if (farm->now - worker->heard > farm->policy->lease) {
            lose_worker(coordinator, worker);
        } else if (worker->poll->leaving && worker->leases.length == 0 && !worker->waiting) {
            log_info("worker-left", "worker", worker->poll->name);
            farm_remove_worker(farm, worker, false);
        }
    }
}

static void answer_polls(Coordinator *coordinator, bool only_with_news) {
    Farm *farm = coordinator->farm;
    for (guint i = 0; i < farm->workers->len; i++) {
        Worker *worker = farm->workers->pdata[i];
        if (!worker->waiting || (only_with_news && !worker->has_news))
            continue;
        Grant *grant = scheduler_answer(farm, worker, farm->now >= worker->waiting->due);
        if (grant)
            answer(coordinator, g_steal_pointer(&worker->waiting), reply_new(grant));
    }
}

/* ---- Clients ---- */

static Reply *job_status_reply(const Farm *farm, uint64_t job) {
    JobStatus *status = status_of_job(farm, job);
    return status ? reply_new(status)
                  : reply_refusal(REFUSAL_KIND__BAD_REQUEST,
                                  "there is no job %" G_GUINT64_FORMAT ", or it has expired", job);
}

static Reply *receive_submit(Farm *farm, Submit *submit) {
    const JobSpec *spec = submit->spec;
    if (!spec || !spec->suite || !spec->selection || !spec->capture || !spec->output)
        return reply_refusal(REFUSAL_KIND__BAD_REQUEST, "the job is not fully described");
    uint64_t id = store_job_with_nonce(farm->store, submit->nonce);
    if (id)
        return job_status_reply(farm, id);
    if (farm->assignments->len >= (farm->policy->single_job ? 1 : MAX_OPEN_JOBS))
        return reply_refusal(REFUSAL_KIND__DENIED, "the queue is full, at its limit of %u jobs",
                             farm->assignments->len);
    spec->output->keeps_bundle = farm->policy->keeps_bundles;
    spec->output->no_sources |= farm->policy->no_sources;
    id = store_add_job(farm->store, spec, submit->nonce, farm->now);
    g_autofree char *title = job_title(spec);
    log_info("job-submitted", "job", LOG_NUMBER(id), "owner", spec->owner, "suite", title);
    JobRecord record = {.id = id,
                        .nonce = submit->nonce,
                        .submitted = farm->now,
                        .spec = g_steal_pointer(&submit->spec)};
    Health *health = farm_add_job(farm, job_new(record))->health;
    for (guint i = 0; i < farm->workers->len; i++) {
        const Worker *worker = farm->workers->pdata[i];
        health_match_platform(health, worker->id, worker->poll, farm->policy->fleet_prefix);
    }
    health_census(health);
    return job_status_reply(farm, id);
}

static Reply *receive_cancel(Farm *farm, uint64_t job) {
    Assignment *assignment = farm_find_open_job(farm, job);
    if (assignment)
        farm_close_job_early(farm, assignment, JOB_INCOMPLETE, "the job was cancelled");
    return job_status_reply(farm, job);
}

static Reply *receive_farm_query(const Farm *farm, const FarmQuery *query) {
    return reply_new(status_of_farm(farm, query->latest, query->latest ? 1 : FINISHED_JOBS_SHOWN));
}

static Reply *receive_job_query(Coordinator *coordinator, Call *call) {
    bool may_wait = coordinator->watchers.length < MAX_CONNECTIONS;
    call->due = coordinator->farm->now +
                (may_wait ? MIN(call->request->job_query->wait_ms, LONGEST_WAIT_MS) : 0);
    g_queue_push_tail(&coordinator->watchers, call);
    return NULL;
}

static void answer_watchers(Coordinator *coordinator) {
    const Farm *farm = coordinator->farm;
    for (guint left = coordinator->watchers.length; left > 0; left--) {
        Call *call = g_queue_pop_head(&coordinator->watchers);
        const JobQuery *query = call->request->job_query;
        if (farm->now < call->due && farm_find_job(farm, query->job)) {
            g_queue_push_tail(&coordinator->watchers, call);
            continue;
        }
        Reply *reply = job_status_reply(farm, query->job);
        if (query->want_news && reply->body_case == REPLY__BODY_JOB_STATUS)
            status_add_news(farm, reply->job_status, query->news_after);
        answer(coordinator, call, reply);
    }
}

/* ---- Batches ---- */

/* Returns NULL if the call now waits somewhere. */
static Reply *dispatch(Coordinator *coordinator, Call *call) {
    Farm *farm = coordinator->farm;
    Request *request = call->request;
    switch (request->body_case) {
    case REQUEST__BODY_POLL:
        return receive_poll(coordinator, call);
    case REQUEST__BODY_LISTING:
        return reply_new(commit_listing(farm, request->worker, request->listing));
    case REQUEST__BODY_DELTA:
        return receive_delta(coordinator, request);
    case REQUEST__BODY_MODULE_PIECE:
        return reply_new(commit_module_piece(farm, request->worker, request->module_piece));
    case REQUEST__BODY_SUBMIT:
        return receive_submit(farm, request->submit);
    case REQUEST__BODY_JOB_QUERY:
        return receive_job_query(coordinator, call);
    case REQUEST__BODY_FARM_QUERY:
        return receive_farm_query(farm, request->farm_query);
    case REQUEST__BODY_CANCEL:
        return receive_cancel(farm, request->cancel);
    default:
        return reply_refusal(REFUSAL_KIND__BAD_REQUEST,
                             "covfarm " COVFARM_VERSION " does not know this request");
    }
}

static Reply *trouble_reply(const Coordinator *coordinator) {
    return reply_refusal(REFUSAL_KIND__TRY_AGAIN, "the coordinator cannot store its state: %s",
                         coordinator->trouble);
}

void coordinator_receive(Coordinator *coordinator, Request *request, void *sender, Millis now) {
    Call *call = g_new(Call, 1);
    *call = (Call){.sender = sender, .request = request};
    if (coordinator->farm)
        coordinator->farm->now = now;
    Reply *reply = coordinator->farm ? dispatch(coordinator, call) : trouble_reply(coordinator);
    if (reply)
        answer(coordinator, call, reply);
}

/* Turns every call away, and forgets the state that only they knew of. */
static void abandon_farm(Coordinator *coordinator, const Reply *reply) {
    for (guint i = 0; coordinator->farm && i < coordinator->farm->workers->len; i++)
        dismiss_poll(coordinator, coordinator->farm->workers->pdata[i]);
    for (Call *call; (call = g_queue_pop_head(&coordinator->watchers));)
        answer(coordinator, call, NULL);
    send_replies(coordinator, reply);
    g_clear_pointer(&coordinator->farm, farm_free);
}

static void commit_and_reply(Coordinator *coordinator, Millis now) {
    g_autoptr(GError) error = NULL;
    bool writing = database_in_transaction(coordinator->store);
    if (database_commit(coordinator->store, &error)) {
        if (writing && coordinator->trouble) {
            log_info("store-recovered");
            g_clear_pointer(&coordinator->trouble, g_free);
        }
        send_replies(coordinator, NULL);
        return;
    }
    if (g_strcmp0(coordinator->trouble, error->message) != 0)
        log_warning("store-failed", "cause", error->message);
    g_free(coordinator->trouble);
    coordinator->trouble = g_strdup(error->message);
    coordinator->troubled_at = now;
    coordinator->counters.store_failures++;
    g_autoptr(Reply) reply = trouble_reply(coordinator);
    abandon_farm(coordinator, reply);
}

void coordinator_settle(Coordinator *coordinator, Millis now) {
    Farm *farm = coordinator->farm;
    if (farm) {
        farm->now = now;
        excuse_stall(farm, now - coordinator->settled_at);
        expire_workers(coordinator);
        modules_expire_uploads(farm);
        close_jobs_that_are_over(farm);
        answer_polls(coordinator, false);
        scheduler_rebalance(farm);
        answer_polls(coordinator, true);
        answer_watchers(coordinator);
    } else if (now - coordinator->troubled_at >= PAUSE_AFTER_STORE_FAILURE_MS) {
        coordinator->farm =
            farm_load(&coordinator->policy, coordinator->store, coordinator->history, now);
    }
    coordinator->settled_at = now;
    commit_and_reply(coordinator, now);
}

void coordinator_finish_job(Coordinator *coordinator, const JobStatus *status) {
    Assignment *assignment =
        coordinator->farm ? farm_find_job(coordinator->farm, status->id) : NULL;
    if (!assignment)
        return;
    log_info("job-finished", "job", LOG_NUMBER(status->id), "exit", LOG_NUMBER(status->exit_code),
             "passed", LOG_NUMBER(status->passed), "failed", LOG_NUMBER(status->failed), "skipped",
             LOG_NUMBER(status->skipped), "verdict", status->verdict);
    coordinator->counters.jobs_finished++;
    farm_finish_job(coordinator->farm, assignment, status);
}

void coordinator_hold_job(Coordinator *coordinator, uint64_t job, const char *obstacle) {
    Assignment *assignment = coordinator->farm ? farm_find_job(coordinator->farm, job) : NULL;
    if (!assignment || g_strcmp0(assignment->obstacle, obstacle) == 0)
        return;
    log_warning("job-held", "job", LOG_NUMBER(job), "cause", obstacle);
    g_free(assignment->obstacle);
    assignment->obstacle = g_strdup(obstacle);
}

Coordinator *coordinator_new(FarmPolicy policy, Store *store, History *history, ReplyHandler *reply,
                             Millis now, GError **error) {
    Coordinator *coordinator = g_new(Coordinator, 1);
    *coordinator = (Coordinator){.policy = policy,
                                 .store = store,
                                 .history = history,
                                 .send_reply = reply,
                                 .settled_at = now};
    coordinator->farm = farm_load(&coordinator->policy, store, history, now);
    if (database_commit(store, error))
        return coordinator;
    coordinator_free(coordinator);
    return NULL;
}

void coordinator_free(Coordinator *coordinator) {
    if (!coordinator)
        return;
    g_autoptr(Reply) reply = reply_refusal(REFUSAL_KIND__TRY_AGAIN, "the coordinator is stopping");
    abandon_farm(coordinator, reply);
    g_free(coordinator->trouble);
    g_free(coordinator);
}

void coordinator_explain_absence(Coordinator *coordinator, const char *reason) {
    if (!coordinator->farm)
        return;
    g_free(coordinator->farm->absence);
    coordinator->farm->absence = g_strdup(reason);
}

const Farm *coordinator_farm(const Coordinator *coordinator) {
    return coordinator->farm;
}

const char *coordinator_trouble(const Coordinator *coordinator) {
    return coordinator->trouble;
}

const CoordinatorCounters *coordinator_counters(const Coordinator *coordinator) {
    return &coordinator->counters;
}
