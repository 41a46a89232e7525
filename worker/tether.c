#include "worker/tether.h"

#include "shared/files.h"
#include "worker/executor/channel.h"
#include "worker/executor/process.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    CLEANUP_PATIENCE_MS = 3000
};

/* The owner holds one reference, and the reading thread hands another to its last event. */
struct Tether {
    const TetherOwner *owner;
    uint64_t job;
    char *scratch;
    pid_t executor;
    int socket;
    bool closed;
};

typedef struct {
    Tether *tether;
    Report *report;
    char *how; /* instead of a report, in the last event */
} Event;

static unsigned living;

static void tether_clear(void *data) {
    Tether *tether = data;
    if (tether->socket >= 0)
        close(tether->socket);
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
    if (!tether->closed)
        owner->end(owner->context, tether->job, event->how);
    g_free(event->how);
    living--;
    g_rc_box_release_full(tether, tether_clear);
    return G_SOURCE_REMOVE;
}

static void post(Event event) {
    g_idle_add_full(G_PRIORITY_DEFAULT, deliver, g_memdup2(&event, sizeof event), NULL);
}

static void *read_reports(void *data) {
    Tether *tether = data;
    for (Report *report; (report = channel_receive(tether->socket, &report__descriptor));)
        post((Event){.tether = tether, .report = report});
    int status = process_finish(tether->executor, CLEANUP_PATIENCE_MS);
    remove_tree(tether->scratch);
    /* The executor's guardian passes on a fatal signal as a shell would. */
    int signal = WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status) - 128;
    post((Event){.tether = tether,
                 .how = signal > 0 ? g_strdup_printf("was killed by signal %d", signal)
                                   : g_strdup_printf("exited with code %d", WEXITSTATUS(status))});
    return NULL;
}

static bool start_executor(Tether *tether, GError **error) {
    tether->scratch = g_dir_make_tmp("covfarm-job-XXXXXX", error);
    if (!tether->scratch)
        return false;
    tether->executor =
        process_start_self((const char *[]){"executor", NULL}, &tether->socket, error);
    if (tether->executor < 0)
        remove_tree(tether->scratch);
    return tether->executor > 0;
}

Tether *tether_open(const TetherOwner *owner, const JobOffer *offer, Millis began) {
    Tether *tether = g_rc_box_new(Tether);
    *tether = (Tether){.owner = owner, .job = offer->id, .socket = -1};
    g_rc_box_acquire(tether);
    living++;
    g_autoptr(GError) error = NULL;
    if (!start_executor(tether, &error)) {
        post((Event){.tether = tether,
                     .how = g_strconcat("could not be started: ", error->message, NULL)});
        return tether;
    }
    g_thread_unref(g_thread_new("tether", read_reports, tether));

    OpenJob job = OPEN_JOB__INIT;
    job.spec = offer->spec;
    job.scratch = tether->scratch;
    job.spool_parent = (char *)owner->spool_parent;
    job.began_unix_us = g_get_real_time() - ((clock_now() - began) * G_TIME_SPAN_MILLISECOND);
    Order order = ORDER__INIT;
    order.what_case = ORDER__WHAT_OPEN;
    order.open = &job;
    tether_order(tether, &order);
    return tether;
}

uint64_t tether_job(const Tether *tether) {
    return tether->job;
}

const char *tether_scratch(const Tether *tether) {
    return tether->scratch;
}

void tether_order(Tether *tether, const Order *order) {
    if (tether->socket >= 0)
        channel_send(tether->socket, order); /* if it has gone, the reader will tell */
}

void tether_close(Tether *tether) {
    tether->closed = true;
    if (tether->socket >= 0)
        shutdown(tether->socket, SHUT_RDWR);
    g_rc_box_release_full(tether, tether_clear);
}

unsigned tether_count(void) {
    return living;
}
