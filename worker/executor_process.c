#include "worker/executor_process.h"

#include "shared/os/files.h"
#include "shared/os/process.h"
#include "worker/executor/channel.h"
#include "worker/tree/stage.h"

#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    CLEANUP_PATIENCE_MS = 3000,
    LEAVING_PATIENCE_US = 10 * 1000 * 1000,
    PAUSE_US = 5000,
};

/* The owner holds one reference, and another goes from the staging thread, if there is one, to the
 * reading thread, and from there to its last event. */
struct Tether {
    const TetherOwner *owner;
    uint64_t job;
    JobSpec *spec;
    char *scratch;
    Stage *stage;
    GQueue waiting; /* orders, until there is an executor */
    pid_t executor;
    int socket;
    int closed; /* atomic */
    bool ended;
};

typedef struct {
    Tether *tether;
    Report *report;
    char *how; /* instead of a report, in the last event */
} Event;

static unsigned living;
static int leaving; /* atomic: those that are closed, and have yet to end */

static void tether_clear(void *data) {
    Tether *tether = data;
    if (tether->socket >= 0)
        close(tether->socket);
    g_queue_clear_full(&tether->waiting, message_free);
    message_free(tether->spec);
    g_free(tether->scratch);
}

static gboolean deliver(void *data) {
    g_autofree Event *event = data;
    Tether *tether = event->tether;
    const TetherOwner *owner = tether->owner;
    if (event->report) {
        if (!tether->closed)
            owner->report(owner->context, tether->job, event->report);
        message_free(event->report);
        return G_SOURCE_REMOVE;
    }
    tether->ended = true;
    if (tether->closed)
        g_atomic_int_add(&leaving, -1);
    else
        owner->end(owner->context, tether->job, event->how);
    g_free(event->how);
    living--;
    g_rc_box_release_full(tether, tether_clear);
    return G_SOURCE_REMOVE;
}

static void post(Event event) {
    g_idle_add_full(G_PRIORITY_DEFAULT, deliver, g_memdup2(&event, sizeof event), NULL);
}

static void end(Tether *tether, char *how) {
    g_clear_pointer(&tether->stage, stage_free);
    if (tether->scratch)
        remove_tree(tether->scratch);
    post((Event){.tether = tether, .how = how});
}

static void end_unstarted(Tether *tether, const GError *error) {
    end(tether, g_strconcat("could not be started: ", error->message, NULL));
}

static void *read_reports(void *data) {
    Tether *tether = data;
    for (Report *report; (report = channel_receive(tether->socket, &report__descriptor));)
        post((Event){.tether = tether, .report = report});
    int status = process_finish(tether->executor, CLEANUP_PATIENCE_MS);
    /* The executor's guardian passes on a fatal signal as a shell would. */
    int signal = WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status) - 128;
    end(tether, signal > 0 ? g_strdup_printf("was killed by signal %d", signal)
                           : g_strdup_printf("exited with code %d", WEXITSTATUS(status)));
    return NULL;
}

static void start_executor(Tether *tether, int64_t began_unix_us) {
    const char *arguments[] = {"executor", NULL};
    g_autoptr(GError) error = NULL;
    tether->executor = tether->stage ? process_start_wrapped(stage_wrapper(tether->stage),
                                                             arguments, &tether->socket, &error)
                                     : process_start_self(arguments, &tether->socket, &error);
    if (tether->executor < 0) {
        end_unstarted(tether, error);
        return;
    }
    g_thread_unref(g_thread_new("tether", read_reports, tether));

    OpenJob job = OPEN_JOB__INIT;
    job.spec = tether->spec;
    job.scratch = tether->scratch;
    job.spool_parent = (char *)tether->owner->spool_parent;
    job.began_unix_us = began_unix_us;
    Order order = ORDER__INIT;
    order.what_case = ORDER__WHAT_OPEN;
    order.open = &job;
    tether_order(tether, &order);
    for (Order *next; (next = g_queue_pop_head(&tether->waiting)); message_free(next))
        tether_order(tether, next);
}

static gboolean start_on_stage(void *data) {
    Tether *tether = data;
    if (tether->closed)
        end(tether, NULL);
    else /* the shipped programs were written just now, and no test built them */
        start_executor(tether, g_get_real_time());
    return G_SOURCE_REMOVE;
}

/* The last job's copy of a tree is free in a moment, and making another takes far longer. */
static void await_those_leaving(const Tether *tether) {
    gint64 patience_end = g_get_monotonic_time() + LEAVING_PATIENCE_US;
    while (g_atomic_int_get(&leaving) > 0 && !g_atomic_int_get(&tether->closed) &&
           g_get_monotonic_time() < patience_end)
        g_usleep(PAUSE_US);
}

static void *set_stage(void *data) {
    Tether *tether = data;
    await_those_leaving(tether);
    const TetherOwner *owner = tether->owner;
    g_autoptr(GError) error = NULL;
    tether->stage = stage_new(&(StageRequest){.job = tether->job,
                                              .spec = tether->spec,
                                              .scratch = tether->scratch,
                                              .spool_parent = owner->spool_parent,
                                              .cache = owner->cache,
                                              .link = owner->link,
                                              .cancelled = &tether->closed},
                              &error);
    if (tether->stage) {
        g_idle_add_full(G_PRIORITY_DEFAULT, start_on_stage, tether, NULL);
        return NULL;
    }
    Report *report = MESSAGE_NEW(report);
    report->what_case = REPORT__WHAT_FAULT;
    report->fault = g_utf8_make_valid(error->message, -1);
    post((Event){.tether = tether, .report = report});
    end_unstarted(tether, error);
    return NULL;
}

Tether *tether_open(const TetherOwner *owner, const JobOffer *offer, Millis began) {
    g_autoptr(GError) error = NULL;
    Tether *tether = g_rc_box_new(Tether);
    *tether = (Tether){.owner = owner,
                       .job = offer->id,
                       .spec = offer->spec ? message_copy(offer->spec) : NULL,
                       .scratch = g_dir_make_tmp("covfarm-job-XXXXXX", &error),
                       .socket = -1};
    g_rc_box_acquire(tether);
    living++;
    if (!tether->scratch)
        end_unstarted(tether, error);
    else if (tether->spec && tether->spec->shipment)
        g_thread_unref(g_thread_new("stage", set_stage, tether));
    else
        start_executor(tether,
                       g_get_real_time() - ((clock_now() - began) * G_TIME_SPAN_MILLISECOND));
    return tether;
}

const char *tether_scratch(const Tether *tether) {
    return tether->scratch;
}

void tether_order(Tether *tether, const Order *order) {
    if (tether->socket >= 0)
        channel_send(tether->socket, order); /* if it has gone, the reader will tell */
    else
        g_queue_push_tail(&tether->waiting, message_copy(order));
}

void tether_close(Tether *tether) {
    g_atomic_int_set(&tether->closed, true);
    g_atomic_int_add(&leaving, !tether->ended);
    if (tether->socket >= 0)
        shutdown(tether->socket, SHUT_RDWR);
    g_rc_box_release_full(tether, tether_clear);
}

unsigned tether_count(void) {
    return living;
}
