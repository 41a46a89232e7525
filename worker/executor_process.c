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
    ORDER_PATIENCE_S = 10,
    BLOCK_TIMEOUT_MS = 60 * 1000,
    PAUSE_US = 5000,
};

/* The owner holds one reference, and another goes from the staging thread, if there is one, to the
 * reading thread, and from there to its last event. */
struct ExecutorProcess {
    const ExecutorProcessOwner *owner;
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
    ExecutorProcess *process;
    Report *report;
    char *how; /* instead of a report, in the last event */
} Event;

static unsigned living;
static int leaving; /* atomic: those that are closed, and have yet to end */

static void executor_process_clear(void *data) {
    ExecutorProcess *process = data;
    if (process->socket >= 0)
        close(process->socket);
    g_queue_clear_full(&process->waiting, message_free);
    message_free(process->spec);
    g_free(process->scratch);
}

/* ---- Blocks of an earlier job, which the executor asks for ---- */

typedef struct {
    ExecutorProcess *process;
    uint64_t ticket;
} BlockCall;

static void hear_block(Reply *reply, const GError *error G_GNUC_UNUSED, void *data) {
    g_autofree BlockCall *call = data;
    Order order = ORDER__INIT;
    order.ticket = call->ticket;
    order.what_case = ORDER__WHAT_BLOCK;
    if (reply && reply->body_case == REPLY__BODY_FILE_PIECE)
        order.block = reply->file_piece->data;
    if (!call->process->closed)
        executor_process_order(call->process, &order);
    message_free(reply);
    g_rc_box_release_full(call->process, executor_process_clear);
}

static void fetch_block(ExecutorProcess *process, const Report *report) {
    BlockFetch *fetch = MESSAGE_NEW(block_fetch);
    fetch->job = process->job;
    fetch->hash = message_bytes(report->wants_block.data, report->wants_block.len);
    g_autoptr(Request) request = request_new(fetch);
    BlockCall call = {g_rc_box_acquire(process), report->ticket};
    link_send(process->owner->link, request, BLOCK_TIMEOUT_MS, hear_block,
              g_memdup2(&call, sizeof call));
}

/* ---- Reports ---- */

static gboolean deliver(void *data) {
    g_autofree Event *event = data;
    ExecutorProcess *process = event->process;
    const ExecutorProcessOwner *owner = process->owner;
    if (event->report) {
        if (event->report->what_case == REPORT__WHAT_WANTS_BLOCK)
            fetch_block(process, event->report);
        else if (!process->closed)
            owner->report(owner->context, process->job, event->report);
        message_free(event->report);
        return G_SOURCE_REMOVE;
    }
    process->ended = true;
    if (process->closed)
        g_atomic_int_add(&leaving, -1);
    else
        owner->end(owner->context, process->job, event->how);
    g_free(event->how);
    living--;
    g_rc_box_release_full(process, executor_process_clear);
    return G_SOURCE_REMOVE;
}

static void post(Event event) {
    g_idle_add_full(G_PRIORITY_DEFAULT, deliver, g_memdup2(&event, sizeof event), NULL);
}

static void end(ExecutorProcess *process, char *how) {
    g_clear_pointer(&process->stage, stage_free);
    if (process->scratch)
        remove_tree(process->scratch);
    post((Event){.process = process, .how = how});
}

static void end_unstarted(ExecutorProcess *process, const GError *error) {
    end(process, g_strconcat("could not be started: ", error->message, NULL));
}

static void *read_reports(void *data) {
    ExecutorProcess *process = data;
    for (Report *report; (report = channel_receive(process->socket, &report__descriptor));)
        post((Event){.process = process, .report = report});
    int status = process_finish(process->executor, CLEANUP_PATIENCE_MS);
    /* The executor's guardian passes on a fatal signal as a shell would. */
    int signal = WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status) - 128;
    end(process, signal > 0 ? g_strdup_printf("was killed by signal %d", signal)
                            : g_strdup_printf("exited with code %d", WEXITSTATUS(status)));
    return NULL;
}

static void start_executor(ExecutorProcess *process, Millis age) {
    const char *arguments[] = {"executor", NULL};
    g_autoptr(GError) error = NULL;
    process->executor = process->stage ? process_start_wrapped(stage_wrapper(process->stage),
                                                               arguments, &process->socket, &error)
                                       : process_start_self(arguments, &process->socket, &error);
    if (process->executor < 0) {
        end_unstarted(process, error);
        return;
    }
    /* An order to a frozen executor must not block the worker for ever. */
    setsockopt(process->socket, SOL_SOCKET, SO_SNDTIMEO,
               &(struct timeval){.tv_sec = ORDER_PATIENCE_S}, sizeof(struct timeval));
    Report *started = MESSAGE_NEW(report);
    started->what_case = REPORT__WHAT_ALIVE;
    post((Event){.process = process, .report = started});
    g_thread_unref(g_thread_new("reports", read_reports, process));

    OpenJob job = OPEN_JOB__INIT;
    job.spec = process->spec;
    job.scratch = process->scratch;
    job.spool_parent = (char *)process->owner->spool_parent;
    job.heartbeats = true;
    job.age_ms = (uint64_t)age;
    Order order = ORDER__INIT;
    order.what_case = ORDER__WHAT_OPEN;
    order.open = &job;
    executor_process_order(process, &order);
    for (Order *next; (next = g_queue_pop_head(&process->waiting)); message_free(next))
        executor_process_order(process, next);
}

static gboolean start_on_stage(void *data) {
    ExecutorProcess *process = data;
    if (process->closed)
        end(process, NULL);
    else /* the shipped programs were written just now, and no test built them */
        start_executor(process, 0);
    return G_SOURCE_REMOVE;
}

/* The last job's copy of a tree is free in a moment, and making another takes far longer. */
static void await_those_leaving(const ExecutorProcess *process) {
    gint64 patience_end = g_get_monotonic_time() + LEAVING_PATIENCE_US;
    while (g_atomic_int_get(&leaving) > 0 && !g_atomic_int_get(&process->closed) &&
           g_get_monotonic_time() < patience_end)
        g_usleep(PAUSE_US);
}

static void *set_stage(void *data) {
    ExecutorProcess *process = data;
    await_those_leaving(process);
    const ExecutorProcessOwner *owner = process->owner;
    g_autoptr(GError) error = NULL;
    process->stage = stage_new(&(StageRequest){.job = process->job,
                                               .spec = process->spec,
                                               .scratch = process->scratch,
                                               .spool_parent = owner->spool_parent,
                                               .cache = owner->cache,
                                               .link = owner->link,
                                               .cancelled = &process->closed},
                               &error);
    if (process->stage) {
        g_idle_add_full(G_PRIORITY_DEFAULT, start_on_stage, process, NULL);
        return NULL;
    }
    Report *report = MESSAGE_NEW(report);
    report->what_case = REPORT__WHAT_FAULT;
    report->fault = g_utf8_make_valid(error->message, -1);
    post((Event){.process = process, .report = report});
    end_unstarted(process, error);
    return NULL;
}

ExecutorProcess *executor_process_open(const ExecutorProcessOwner *owner, const JobOffer *offer,
                                       Millis began) {
    g_autoptr(GError) error = NULL;
    ExecutorProcess *process = g_rc_box_new(ExecutorProcess);
    *process = (ExecutorProcess){.owner = owner,
                                 .job = offer->id,
                                 .spec = offer->spec ? message_copy(offer->spec) : NULL,
                                 .scratch = g_dir_make_tmp("covfarm-job-XXXXXX", &error),
                                 .socket = -1};
    g_rc_box_acquire(process);
    living++;
    if (!process->scratch)
        end_unstarted(process, error);
    else if (process->spec && process->spec->shipment)
        g_thread_unref(g_thread_new("stage", set_stage, process));
    else
        start_executor(process, clock_now() - began);
    return process;
}

const char *executor_process_scratch(const ExecutorProcess *process) {
    return process->scratch;
}

void executor_process_order(ExecutorProcess *process, const Order *order) {
    if (process->socket < 0)
        g_queue_push_tail(&process->waiting, message_copy(order));
    else if (!channel_send(process->socket, order))
        shutdown(process->socket, SHUT_RDWR); /* so that the reader tells of its end */
}

void executor_process_close(ExecutorProcess *process) {
    g_atomic_int_set(&process->closed, true);
    g_atomic_int_add(&leaving, !process->ended);
    if (process->socket >= 0)
        shutdown(process->socket, SHUT_RDWR);
    g_rc_box_release_full(process, executor_process_clear);
}

unsigned executor_process_count(void) {
    return living;
}
