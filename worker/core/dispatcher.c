#include "worker/core/dispatcher.h"

#include "shared/base/log.h"

enum {
    MOST_IDLE_EXECUTORS = 4,
    EXECUTOR_SILENCE_MS = 20 * 1000,
    LONGEST_STEP_MS = 1000,
    LISTING_TIMEOUT_MS = 60 * 60 * 1000,
};

typedef enum {
    EXECUTOR_CLOSED,
    EXECUTOR_OPENING,
    EXECUTOR_OPEN,
} ExecutorState;

typedef struct {
    JobOffer *offer;
    Millis began;
    Outbox *outbox;
    ExecutorState executor;
    bool has_spoken; /* the executor has; until then, its tree may still be on the way */
    Millis silence;  /* since it last did, not counting time in which this process did not run */
    char *fault;     /* why this machine cannot serve it */
} LocalJob;

static void local_job_free(void *data) {
    LocalJob *job = data;
    outbox_free(job->outbox);
    message_free(job->offer);
    g_free(job->fault);
    g_free(job);
}

static LocalJob *find_job(const Dispatcher *dispatcher, uint64_t id) {
    for (guint i = 0; i < dispatcher->jobs->len; i++)
        if (((LocalJob *)dispatcher->jobs->pdata[i])->offer->id == id)
            return dispatcher->jobs->pdata[i];
    return NULL;
}

/* ---- Executors ---- */

static void open_executor(Dispatcher *dispatcher, LocalJob *job) {
    Host *host = dispatcher->sender.host;
    if (job->executor != EXECUTOR_CLOSED)
        return;
    job->executor = EXECUTOR_OPENING;
    job->has_spoken = false;
    host->open(host, job->offer, job->began);
}

/* Its running tasks end with it: as `crashed`, or simply given back. */
static void close_executor(Dispatcher *dispatcher, LocalJob *job, bool crashed) {
    Host *host = dispatcher->sender.host;
    if (job->executor != EXECUTOR_CLOSED)
        host->close(host, job->offer->id);
    job->executor = EXECUTOR_CLOSED;
    for (GList *link = dispatcher->leases.all.head, *next; link; link = next) {
        Task *task = link->data;
        next = link->next;
        if (task->job != job->offer->id)
            continue;
        if (task->state == TASK_RUNNING && crashed)
            leases_set_state(&dispatcher->leases, task, TASK_CRASHED);
        else if (task->state == TASK_RUNNING || task->state == TASK_ABANDONED)
            leases_remove(&dispatcher->leases, task);
    }
}

static bool is_idle(const Dispatcher *dispatcher, const LocalJob *job) {
    return job->executor != EXECUTOR_CLOSED && outbox_is_empty(job->outbox) &&
           !leases_have_work_of(&dispatcher->leases, job->offer->id);
}

/* An idle executor saves its job a slow start, but holds lit's processes and their memory. */
static void close_spare_executors(Dispatcher *dispatcher) {
    unsigned kept = 0;
    for (guint i = dispatcher->jobs->len; i-- > 0;) {
        LocalJob *job = dispatcher->jobs->pdata[i];
        if (is_idle(dispatcher, job) && (job->fault || ++kept > MOST_IDLE_EXECUTORS))
            close_executor(dispatcher, job, false);
    }
}

/* ---- Giving back ---- */

static void abandon_task(Dispatcher *dispatcher, Task *task) {
    if (task->state == TASK_UNSTARTED) {
        leases_remove(&dispatcher->leases, task);
    } else if (task->state == TASK_RUNNING) {
        Order order = ORDER__INIT;
        order.ticket = task->ticket;
        order.what_case = ORDER__WHAT_KILL;
        order.kill = true;
        leases_set_state(&dispatcher->leases, task, TASK_ABANDONED);
        dispatcher->sender.host->order(dispatcher->sender.host, task->job, &order);
    }
}

void dispatcher_abandon_all(Dispatcher *dispatcher) {
    for (TaskState state = TASK_UNSTARTED; state <= TASK_RUNNING; state++) {
        for (Task *task; (task = g_queue_peek_head(&dispatcher->leases.by_state[state]));) {
            abandon_task(dispatcher, task);
            dispatcher->has_news = true;
        }
    }
}

static void revoke_lease(Dispatcher *dispatcher, uint64_t lease) {
    for (GList *link = dispatcher->leases.all.head, *next; link; link = next) {
        Task *task = link->data;
        next = link->next;
        if (task->lease != lease)
            continue;
        if (task->state == TASK_FINISHED || task->state == TASK_CRASHED)
            leases_remove(&dispatcher->leases, task);
        else
            abandon_task(dispatcher, task);
    }
    for (guint i = 0; i < dispatcher->jobs->len; i++)
        outbox_cut_off(((LocalJob *)dispatcher->jobs->pdata[i])->outbox, lease);
}

static void remove_tasks(Dispatcher *dispatcher, const LocalJob *job, const GQueue *among) {
    for (GList *link = among->head, *next; link; link = next) {
        next = link->next;
        if (((Task *)link->data)->job == job->offer->id)
            leases_remove(&dispatcher->leases, link->data);
    }
}

static void fault_job(Dispatcher *dispatcher, LocalJob *job, const char *reason) {
    remove_tasks(dispatcher, job, &dispatcher->leases.by_state[TASK_UNSTARTED]);
    dispatcher->has_news = true;
    if (job->fault)
        return;
    job->fault = g_strdup(reason);
    log_warning("job-unservable", "job", LOG_NUMBER(job->offer->id), "reason", reason);
}

static void end_job(Dispatcher *dispatcher, LocalJob *job) {
    if (!job)
        return;
    log_info("job-ended", "job", LOG_NUMBER(job->offer->id));
    close_executor(dispatcher, job, false);
    remove_tasks(dispatcher, job, &dispatcher->leases.all);
    g_ptr_array_remove(dispatcher->jobs, job);
}

/* ---- Taking on ---- */

static void add_job(Dispatcher *dispatcher, const JobOffer *offer, Millis now) {
    if (find_job(dispatcher, offer->id))
        return;
    LocalJob *job = g_new(LocalJob, 1);
    *job = (LocalJob){.offer = message_copy(offer),
                      .began = now - (Millis)offer->age_ms,
                      .outbox = outbox_new(&dispatcher->sender, offer->id)};
    g_ptr_array_add(dispatcher->jobs, job);
    log_info("job-opened", "job", LOG_NUMBER(offer->id));
    open_executor(dispatcher, job);
}

void dispatcher_accept(Dispatcher *dispatcher, const Grant *grant, Millis now) {
    leases_forget_reported_crashes(&dispatcher->leases);
    for (size_t i = 0; i < grant->n_ended_jobs; i++)
        end_job(dispatcher, find_job(dispatcher, grant->ended_jobs[i]));
    for (size_t i = 0; i < grant->n_revoked; i++)
        revoke_lease(dispatcher, grant->revoked[i]);
    for (size_t i = 0; i < grant->n_recalls; i++)
        leases_recall(&dispatcher->leases, grant->recalls[i]);
    for (size_t i = 0; i < grant->n_jobs; i++)
        add_job(dispatcher, grant->jobs[i], now);
    for (size_t i = 0; i < grant->n_shards; i++) {
        const LocalJob *job = find_job(dispatcher, grant->shards[i]->job);
        if (job && !job->fault)
            leases_add(&dispatcher->leases, grant->shards[i]);
    }
}

static void start_tasks(Dispatcher *dispatcher, Millis now) {
    Leases *leases = &dispatcher->leases;
    for (Task *task; leases_busy_slots(leases) < dispatcher->slots &&
                     (task = g_queue_peek_head(&leases->by_state[TASK_UNSTARTED]));) {
        ListTests list = LIST_TESTS__INIT;
        Order order = ORDER__INIT;
        order.ticket = task->ticket;
        order.what_case = task->test ? ORDER__WHAT_RUN : ORDER__WHAT_LIST;
        if (task->test)
            order.run = task->test;
        else
            order.list = &list;
        task->started = now;
        leases_set_state(leases, task, TASK_RUNNING);
        open_executor(dispatcher, find_job(dispatcher, task->job));
        dispatcher->sender.host->order(dispatcher->sender.host, task->job, &order);
    }
}

static const Task *running_listing(const Dispatcher *dispatcher, const LocalJob *job) {
    for (const GList *link = dispatcher->leases.by_state[TASK_RUNNING].head; link;
         link = link->next) {
        const Task *task = link->data;
        if (task->job == job->offer->id && !task->test)
            return task;
    }
    return NULL;
}

static void end_overdue_listings(Dispatcher *dispatcher, Millis now) {
    for (guint i = 0; i < dispatcher->jobs->len; i++) {
        LocalJob *job = dispatcher->jobs->pdata[i];
        const Task *listing = running_listing(dispatcher, job);
        if (listing && now - listing->started >= LISTING_TIMEOUT_MS) {
            fault_job(dispatcher, job, "listing the suite's tests did not end within an hour");
            close_executor(dispatcher, job, false);
        }
    }
}

/* An executor enforces its tests' timeouts, so one that is frozen would hold them for ever. */
static void end_silent_executors(Dispatcher *dispatcher, Millis now) {
    Millis step = MIN(now - dispatcher->advanced_at, LONGEST_STEP_MS);
    dispatcher->advanced_at = now;
    for (guint i = 0; i < dispatcher->jobs->len; i++) {
        LocalJob *job = dispatcher->jobs->pdata[i];
        if (job->executor == EXECUTOR_CLOSED || !job->has_spoken)
            continue;
        job->silence += step;
        if (job->silence > EXECUTOR_SILENCE_MS)
            dispatcher_hear_executor_end(dispatcher, job->offer->id, "stopped answering");
    }
}

void dispatcher_advance(Dispatcher *dispatcher, Millis now) {
    end_silent_executors(dispatcher, now);
    end_overdue_listings(dispatcher, now);
    start_tasks(dispatcher, now);
    for (guint i = 0; i < dispatcher->jobs->len; i++) {
        LocalJob *job = dispatcher->jobs->pdata[i];
        bool out_of_work = !leases_have_work_of(&dispatcher->leases, job->offer->id);
        g_autoptr(GError) error = NULL;
        if (!outbox_advance(job->outbox, out_of_work, now, &error))
            fault_job(dispatcher, job, error->message);
    }
    close_spare_executors(dispatcher);
}

/* ---- Hearing ---- */

/* Returns whether the task now waits for its delivery. */
static bool take_outcome(Dispatcher *dispatcher, LocalJob *job, Task *task, Report *report,
                         Millis now) {
    g_autoptr(GError) error = NULL;
    if (report->what_case == REPORT__WHAT_LISTING) {
        outbox_add_listing(job->outbox, task, report->listing);
        return true;
    }
    if (report->what_case != REPORT__WHAT_FINISHED)
        return false;
    if (outbox_add_result(job->outbox, task, g_steal_pointer(&report->finished), now, &error))
        return true;
    fault_job(dispatcher, job, error->message);
    return false;
}

void dispatcher_hear_report(Dispatcher *dispatcher, uint64_t id, Report *report, Millis now) {
    LocalJob *job = find_job(dispatcher, id);
    Task *task = leases_find(&dispatcher->leases, report->ticket);
    job->has_spoken = true;
    job->silence = 0;
    if (report->what_case == REPORT__WHAT_OPENED)
        job->executor = EXECUTOR_OPEN;
    if (report->what_case == REPORT__WHAT_FAULT)
        fault_job(dispatcher, job, report->fault);
    if (!task)
        return;
    bool wanted = task->state == TASK_RUNNING;
    leases_set_state(&dispatcher->leases, task, TASK_FINISHED);
    start_tasks(dispatcher, now); /* before the adding up, so that the slot does not wait for it */
    if (!wanted || !take_outcome(dispatcher, job, task, report, now)) {
        leases_remove(&dispatcher->leases, task);
        dispatcher->has_news |= wanted;
    }
}

void dispatcher_hear_executor_end(Dispatcher *dispatcher, uint64_t id, const char *how) {
    LocalJob *job = find_job(dispatcher, id);
    log_warning("executor-ended", "job", LOG_NUMBER(id), "how", how);
    bool before_any_test = job->executor == EXECUTOR_OPENING || running_listing(dispatcher, job);
    if (before_any_test) {
        g_autofree char *reason = g_strconcat("the process that runs its tests ", how, NULL);
        fault_job(dispatcher, job, reason);
    }
    close_executor(dispatcher, job, !before_any_test);
    dispatcher->has_news = true;
}

static LocalJob *job_awaiting(const Dispatcher *dispatcher, uint64_t tag) {
    for (guint i = 0; i < dispatcher->jobs->len; i++)
        if (outbox_awaits(((LocalJob *)dispatcher->jobs->pdata[i])->outbox, tag))
            return dispatcher->jobs->pdata[i];
    return NULL;
}

void dispatcher_hear_reply(Dispatcher *dispatcher, uint64_t tag, const Reply *reply, Millis now) {
    LocalJob *job = job_awaiting(dispatcher, tag);
    g_autoptr(GError) error = NULL;
    if (job && !outbox_hear_reply(job->outbox, reply, now, &error))
        fault_job(dispatcher, job, error->message);
}

void dispatcher_hear_audit(Dispatcher *dispatcher, uint64_t tag, AuditReference *reference) {
    LocalJob *job = job_awaiting(dispatcher, tag);
    if (job)
        outbox_hear_audit(job->outbox, reference);
    else
        message_free(reference);
}

/* ---- The whole ---- */

void dispatcher_describe(Dispatcher *dispatcher, Poll *poll) {
    leases_describe(&dispatcher->leases, poll);
    for (guint i = 0; i < dispatcher->jobs->len; i++) {
        const LocalJob *job = dispatcher->jobs->pdata[i];
        MESSAGE_APPEND(poll, open_jobs, job->offer->id);
        MESSAGE_APPEND(poll, open_identities, job->offer->identity);
        if (!job->fault)
            continue;
        Unfit *unfit = MESSAGE_NEW(unfit);
        unfit->job = job->offer->id;
        unfit->reason = g_strdup(job->fault);
        MESSAGE_APPEND(poll, unfit, unfit);
    }
    dispatcher->has_news = false;
}

void dispatcher_init(Dispatcher *dispatcher, Host *host, uint64_t worker, const char *name,
                     uint32_t slots) {
    *dispatcher = (Dispatcher){
        .sender = {.host = host,
                   .leases = &dispatcher->leases,
                   .worker = worker,
                   .worker_name = name},
        .slots = slots,
        .jobs = g_ptr_array_new_with_free_func(local_job_free),
    };
    leases_init(&dispatcher->leases);
}

void dispatcher_clear(Dispatcher *dispatcher) {
    for (guint i = 0; i < dispatcher->jobs->len; i++)
        close_executor(dispatcher, dispatcher->jobs->pdata[i], false);
    g_ptr_array_unref(dispatcher->jobs);
    leases_clear(&dispatcher->leases);
}
