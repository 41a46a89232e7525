#include "worker/core/dispatcher.h"

#include "shared/base/log.h"

enum {
    MOST_IDLE_EXECUTORS = 4,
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
    char *fault; /* why this machine cannot serve it */
} LocalJob;

static void local_job_free(void *data) {
    LocalJob *job = data;
    outbox_free(job->outbox);
    message_free(job->offer);
    g_free(job->fault);
    g_free(job);
}

static LocalJob *find_job(const Workshop *workshop, uint64_t id) {
    for (guint i = 0; i < workshop->jobs->len; i++)
        if (((LocalJob *)workshop->jobs->pdata[i])->offer->id == id)
            return workshop->jobs->pdata[i];
    return NULL;
}

/* ---- Executors ---- */

static void open_executor(Workshop *workshop, LocalJob *job) {
    Host *host = workshop->courier.host;
    if (job->executor != EXECUTOR_CLOSED)
        return;
    job->executor = EXECUTOR_OPENING;
    host->open(host, job->offer, job->began);
}

/* Its running tasks end with it: as `crashed`, or simply given back. */
static void close_executor(Workshop *workshop, LocalJob *job, bool crashed) {
    Host *host = workshop->courier.host;
    if (job->executor != EXECUTOR_CLOSED)
        host->close(host, job->offer->id);
    job->executor = EXECUTOR_CLOSED;
    for (GList *link = workshop->leases.all.head, *next; link; link = next) {
        Task *task = link->data;
        next = link->next;
        if (task->job != job->offer->id)
            continue;
        if (task->state == TASK_RUNNING && crashed)
            leases_set_state(&workshop->leases, task, TASK_CRASHED);
        else if (task->state == TASK_RUNNING || task->state == TASK_ABANDONED)
            leases_remove(&workshop->leases, task);
    }
}

static bool is_idle(const Workshop *workshop, const LocalJob *job) {
    return job->executor != EXECUTOR_CLOSED && outbox_is_empty(job->outbox) &&
           !leases_have_work_of(&workshop->leases, job->offer->id);
}

/* An idle executor saves its job a slow start, but holds lit's processes and their memory. */
static void close_spare_executors(Workshop *workshop) {
    unsigned kept = 0;
    for (guint i = workshop->jobs->len; i-- > 0;) {
        LocalJob *job = workshop->jobs->pdata[i];
        if (is_idle(workshop, job) && (job->fault || ++kept > MOST_IDLE_EXECUTORS))
            close_executor(workshop, job, false);
    }
}

/* ---- Giving back ---- */

static void abandon_task(Workshop *workshop, Task *task) {
    if (task->state == TASK_UNSTARTED) {
        leases_remove(&workshop->leases, task);
    } else if (task->state == TASK_RUNNING) {
        Order order = ORDER__INIT;
        order.ticket = task->ticket;
        order.what_case = ORDER__WHAT_KILL;
        order.kill = true;
        leases_set_state(&workshop->leases, task, TASK_ABANDONED);
        workshop->courier.host->order(workshop->courier.host, task->job, &order);
    }
}

void workshop_abandon_all(Workshop *workshop) {
    for (TaskState state = TASK_UNSTARTED; state <= TASK_RUNNING; state++) {
        for (Task *task; (task = g_queue_peek_head(&workshop->leases.by_state[state]));) {
            abandon_task(workshop, task);
            workshop->has_news = true;
        }
    }
}

static void revoke_lease(Workshop *workshop, uint64_t lease) {
    for (GList *link = workshop->leases.all.head, *next; link; link = next) {
        Task *task = link->data;
        next = link->next;
        if (task->lease != lease)
            continue;
        if (task->state == TASK_FINISHED || task->state == TASK_CRASHED)
            leases_remove(&workshop->leases, task);
        else
            abandon_task(workshop, task);
    }
    for (guint i = 0; i < workshop->jobs->len; i++)
        outbox_cut_off(((LocalJob *)workshop->jobs->pdata[i])->outbox, lease);
}

static void remove_tasks(Workshop *workshop, const LocalJob *job, const GQueue *among) {
    for (GList *link = among->head, *next; link; link = next) {
        next = link->next;
        if (((Task *)link->data)->job == job->offer->id)
            leases_remove(&workshop->leases, link->data);
    }
}

static void fault_job(Workshop *workshop, LocalJob *job, const char *reason) {
    remove_tasks(workshop, job, &workshop->leases.by_state[TASK_UNSTARTED]);
    workshop->has_news = true;
    if (job->fault)
        return;
    job->fault = g_strdup(reason);
    log_warning("job-unservable", "job", LOG_NUMBER(job->offer->id), "reason", reason);
}

static void end_job(Workshop *workshop, LocalJob *job) {
    if (!job)
        return;
    log_info("job-ended", "job", LOG_NUMBER(job->offer->id));
    close_executor(workshop, job, false);
    remove_tasks(workshop, job, &workshop->leases.all);
    g_ptr_array_remove(workshop->jobs, job);
}

/* ---- Taking on ---- */

static void add_job(Workshop *workshop, const JobOffer *offer, Millis now) {
    if (find_job(workshop, offer->id))
        return;
    LocalJob *job = g_new(LocalJob, 1);
    *job = (LocalJob){.offer = message_copy(offer),
                      .began = now - (Millis)offer->age_ms,
                      .outbox = outbox_new(&workshop->courier, offer->id)};
    g_ptr_array_add(workshop->jobs, job);
    log_info("job-opened", "job", LOG_NUMBER(offer->id));
    open_executor(workshop, job);
}

void workshop_accept(Workshop *workshop, const Grant *grant, Millis now) {
    leases_forget_reported_crashes(&workshop->leases);
    for (size_t i = 0; i < grant->n_ended_jobs; i++)
        end_job(workshop, find_job(workshop, grant->ended_jobs[i]));
    for (size_t i = 0; i < grant->n_revoked; i++)
        revoke_lease(workshop, grant->revoked[i]);
    for (size_t i = 0; i < grant->n_recalls; i++)
        leases_recall(&workshop->leases, grant->recalls[i]);
    for (size_t i = 0; i < grant->n_jobs; i++)
        add_job(workshop, grant->jobs[i], now);
    for (size_t i = 0; i < grant->n_shards; i++) {
        const LocalJob *job = find_job(workshop, grant->shards[i]->job);
        if (job && !job->fault)
            leases_add(&workshop->leases, grant->shards[i]);
    }
}

static void start_tasks(Workshop *workshop, Millis now) {
    Leases *leases = &workshop->leases;
    for (Task *task; leases_busy_slots(leases) < workshop->slots &&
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
        open_executor(workshop, find_job(workshop, task->job));
        workshop->courier.host->order(workshop->courier.host, task->job, &order);
    }
}

static const Task *running_listing(const Workshop *workshop, const LocalJob *job) {
    for (const GList *link = workshop->leases.by_state[TASK_RUNNING].head; link;
         link = link->next) {
        const Task *task = link->data;
        if (task->job == job->offer->id && !task->test)
            return task;
    }
    return NULL;
}

static void end_overdue_listings(Workshop *workshop, Millis now) {
    for (guint i = 0; i < workshop->jobs->len; i++) {
        LocalJob *job = workshop->jobs->pdata[i];
        const Task *listing = running_listing(workshop, job);
        if (listing && now - listing->started >= LISTING_TIMEOUT_MS) {
            fault_job(workshop, job, "listing the suite's tests did not end within an hour");
            close_executor(workshop, job, false);
        }
    }
}

void workshop_advance(Workshop *workshop, Millis now) {
    end_overdue_listings(workshop, now);
    start_tasks(workshop, now);
    for (guint i = 0; i < workshop->jobs->len; i++) {
        LocalJob *job = workshop->jobs->pdata[i];
        bool out_of_work = !leases_have_work_of(&workshop->leases, job->offer->id);
        g_autoptr(GError) error = NULL;
        if (!outbox_advance(job->outbox, out_of_work, now, &error))
            fault_job(workshop, job, error->message);
    }
    close_spare_executors(workshop);
}

/* ---- Hearing ---- */

/* Returns whether the task now waits for its delivery. */
static bool take_outcome(Workshop *workshop, LocalJob *job, Task *task, Report *report,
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
    fault_job(workshop, job, error->message);
    return false;
}

void workshop_hear_report(Workshop *workshop, uint64_t id, Report *report, Millis now) {
    LocalJob *job = find_job(workshop, id);
    Task *task = leases_find(&workshop->leases, report->ticket);
    if (report->what_case == REPORT__WHAT_OPENED)
        job->executor = EXECUTOR_OPEN;
    if (report->what_case == REPORT__WHAT_FAULT)
        fault_job(workshop, job, report->fault);
    if (!task)
        return;
    bool wanted = task->state == TASK_RUNNING;
    leases_set_state(&workshop->leases, task, TASK_FINISHED);
    start_tasks(workshop, now); /* before the adding up, so that the slot does not wait for it */
    if (!wanted || !take_outcome(workshop, job, task, report, now)) {
        leases_remove(&workshop->leases, task);
        workshop->has_news |= wanted;
    }
}

void workshop_hear_executor_end(Workshop *workshop, uint64_t id, const char *how) {
    LocalJob *job = find_job(workshop, id);
    log_warning("executor-ended", "job", LOG_NUMBER(id), "how", how);
    bool before_any_test = job->executor == EXECUTOR_OPENING || running_listing(workshop, job);
    if (before_any_test) {
        g_autofree char *reason = g_strconcat("the process that runs its tests ", how, NULL);
        fault_job(workshop, job, reason);
    }
    close_executor(workshop, job, !before_any_test);
    workshop->has_news = true;
}

static LocalJob *job_awaiting(const Workshop *workshop, uint64_t tag) {
    for (guint i = 0; i < workshop->jobs->len; i++)
        if (outbox_awaits(((LocalJob *)workshop->jobs->pdata[i])->outbox, tag))
            return workshop->jobs->pdata[i];
    return NULL;
}

void workshop_hear_reply(Workshop *workshop, uint64_t tag, const Reply *reply, Millis now) {
    LocalJob *job = job_awaiting(workshop, tag);
    g_autoptr(GError) error = NULL;
    if (job && !outbox_hear_reply(job->outbox, reply, now, &error))
        fault_job(workshop, job, error->message);
}

void workshop_hear_audit(Workshop *workshop, uint64_t tag, AuditReference *reference) {
    LocalJob *job = job_awaiting(workshop, tag);
    if (job)
        outbox_hear_audit(job->outbox, reference);
    else
        message_free(reference);
}

/* ---- The whole ---- */

void workshop_describe(Workshop *workshop, Poll *poll) {
    leases_describe(&workshop->leases, poll);
    for (guint i = 0; i < workshop->jobs->len; i++) {
        const LocalJob *job = workshop->jobs->pdata[i];
        MESSAGE_APPEND(poll, open_jobs, job->offer->id);
        if (!job->fault)
            continue;
        Unfit *unfit = MESSAGE_NEW(unfit);
        unfit->job = job->offer->id;
        unfit->reason = g_strdup(job->fault);
        MESSAGE_APPEND(poll, unfit, unfit);
    }
    workshop->has_news = false;
}

void workshop_init(Workshop *workshop, Host *host, uint64_t worker, const char *name,
                   uint32_t slots) {
    *workshop = (Workshop){
        .courier = {.host = host,
                    .leases = &workshop->leases,
                    .worker = worker,
                    .worker_name = name},
        .slots = slots,
        .jobs = g_ptr_array_new_with_free_func(local_job_free),
    };
    leases_init(&workshop->leases);
}

void workshop_clear(Workshop *workshop) {
    for (guint i = 0; i < workshop->jobs->len; i++)
        close_executor(workshop, workshop->jobs->pdata[i], false);
    g_ptr_array_unref(workshop->jobs);
    leases_clear(&workshop->leases);
}
