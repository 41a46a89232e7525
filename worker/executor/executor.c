/* The main thread reads orders. Each `open`, `list` and `run` is a task on a thread of its own,
 * which sends its own report. */
#include "worker/executor/executor.h"

#include "shared/os/files.h"
#include "shared/os/process.h"
#include "shared/os/process_tree.h"
#include "worker/executor/block_requests.h"
#include "worker/executor/channel.h"
#include "worker/executor/guardian.h"
#include "worker/executor/runner.h"
#include "worker/executor/session.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    STOP_PATIENCE_US = 500 * 1000,
    HEARTBEAT_MS = 2000,
};

typedef struct {
    Order *order;
    int cancel; /* an eventfd */
} Task;

typedef struct {
    int socket;
    bool heartbeats;
    Session *session;
    BlockRequests *blocks;
    GThreadPool *threads;
    GMutex sending;

    GMutex mutex; /* guards the rest */
    GCond changed;
    GPtrArray *tasks;
    bool opened;
    GError *open_error; /* never changes once `opened` is set */
    bool stopping;
} Executor;

static void open_session(Executor *executor, const Task *task) {
    if (executor->session)
        session_open(executor->session, task->cancel, &executor->open_error);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&executor->mutex);
    executor->opened = true;
    g_cond_broadcast(&executor->changed);
}

static bool await_open(Executor *executor, GError **error) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&executor->mutex);
    while (!executor->opened)
        g_cond_wait(&executor->changed, &executor->mutex);
    if (executor->open_error)
        g_propagate_error(error, g_error_copy(executor->open_error));
    return !executor->open_error;
}

static bool carry_out(Executor *executor, const Task *task, Report *report, GError **error) {
    const Order *order = task->order;
    if (order->what_case == ORDER__WHAT_OPEN)
        open_session(executor, task);
    if (!await_open(executor, error))
        return false;
    switch (order->what_case) {
    case ORDER__WHAT_LIST:
        report->what_case = REPORT__WHAT_LISTING;
        report->listing = session_list(executor->session, task->cancel, error);
        return report->listing != NULL;
    case ORDER__WHAT_RUN:
        report->what_case = REPORT__WHAT_FINISHED;
        report->finished = session_run(executor->session, order->run, task->cancel, error);
        return report->finished != NULL;
    default:
        report->what_case = REPORT__WHAT_OPENED;
        report->opened = true;
        return true;
    }
}

static void send_report(void *context, const Report *report) {
    Executor *executor = context;
    g_mutex_lock(&executor->mutex);
    bool stopping = executor->stopping;
    g_mutex_unlock(&executor->mutex);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&executor->sending);
    if (!stopping)
        channel_send(executor->socket, report);
}

static void run_task(void *data, void *context) {
    Task *task = data;
    Executor *executor = context;
    g_autoptr(Report) report = MESSAGE_NEW(report);
    report->ticket = task->order->ticket;
    g_autoptr(GError) error = NULL;
    if (!carry_out(executor, task, report, &error)) {
        if (pause_unless_cancelled(task->cancel, 0, NULL)) {
            report->what_case = REPORT__WHAT_FAULT;
            report->fault = g_utf8_make_valid(error->message, -1);
        } else {
            report->what_case = REPORT__WHAT_KILLED;
            report->killed = true;
        }
    }
    send_report(executor, report);

    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&executor->mutex);
    g_ptr_array_remove_fast(executor->tasks, task);
    g_cond_broadcast(&executor->changed);
}

static void task_free(void *data) {
    Task *task = data;
    close(task->cancel);
    message_free(task->order);
    g_free(task);
}

/* Takes the order over. */
static bool start_task(Executor *executor, Order *order, GError **error) {
    Task *task = g_new(Task, 1);
    *task = (Task){order, eventfd(0, EFD_CLOEXEC)};
    if (task->cancel < 0) {
        fail_errno(error, "cannot start a test");
        task_free(task);
        return false;
    }
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&executor->mutex);
    g_ptr_array_add(executor->tasks, task);
    g_thread_pool_push(executor->threads, task, NULL); /* or it waits for a thread to be free */
    return true;
}

static void cancel_test(Executor *executor, uint64_t ticket) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&executor->mutex);
    for (guint i = 0; i < executor->tasks->len; i++) {
        const Task *task = executor->tasks->pdata[i];
        if (task->order->ticket == ticket && task->order->what_case == ORDER__WHAT_RUN)
            eventfd_write(task->cancel, 1);
    }
}

static void send_heartbeat(Executor *executor) {
    Report report = REPORT__INIT;
    report.what_case = REPORT__WHAT_ALIVE;
    report.alive = true;
    send_report(executor, &report);
}

static bool serve_orders(Executor *executor, int stop, GError **error) {
    for (;;) {
        struct pollfd events[] = {{stop, POLLIN, 0}, {executor->socket, POLLIN, 0}};
        int ready = poll(events, G_N_ELEMENTS(events), executor->heartbeats ? HEARTBEAT_MS : -1);
        if (ready == 0)
            send_heartbeat(executor);
        if (ready <= 0)
            continue;
        g_autoptr(Order) order =
            events[0].revents ? NULL : channel_receive(executor->socket, &order__descriptor);
        if (!order)
            return true;
        if (order->what_case == ORDER__WHAT_KILL)
            cancel_test(executor, order->ticket);
        else if (order->what_case == ORDER__WHAT_BLOCK)
            block_requests_hear(executor->blocks, order);
        else if (order->what_case != ORDER__WHAT_LIST && order->what_case != ORDER__WHAT_RUN)
            return fail(error, ERROR_INVALID,
                        "the executor expected an order to list, run or kill");
        else if (!start_task(executor, g_steal_pointer(&order), error))
            return false;
    }
}

static void stop_tasks(Executor *executor) {
    prctl(PR_SET_CHILD_SUBREAPER, 1); /* the guardian may be gone */
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&executor->mutex);
    executor->stopping = true;
    for (guint i = 0; i < executor->tasks->len; i++)
        eventfd_write(((Task *)executor->tasks->pdata[i])->cancel, 1);
    gint64 patience_end = g_get_monotonic_time() + STOP_PATIENCE_US;
    while (executor->tasks->len > 0) {
        if (g_cond_wait_until(&executor->changed, &executor->mutex, patience_end))
            continue;
        /* A task is waiting for llvm-profdata, or for the worker to read its report. */
        process_tree_kill(getpid(), 0);
        shutdown(executor->socket, SHUT_RDWR);
        patience_end += STOP_PATIENCE_US;
    }
}

static bool serve_job(int socket, const Order *first, int stop, GError **error) {
    Executor executor = {.socket = socket,
                         .heartbeats = first->open->heartbeats,
                         .tasks = g_ptr_array_new_with_free_func(task_free)};
    process_raise_file_limit();
    executor.blocks = block_requests_new(send_report, &executor);
    executor.session = session_new(
        first->open, (BlockFetcher){block_requests_fetch, executor.blocks}, &executor.open_error);
    executor.threads = g_thread_pool_new(run_task, &executor, -1, FALSE, NULL);
    bool served =
        start_task(&executor, message_copy(first), error) && serve_orders(&executor, stop, error);

    stop_tasks(&executor);
    g_thread_pool_free(executor.threads, FALSE, TRUE);
    session_free(executor.session);
    block_requests_free(executor.blocks);
    process_tree_kill(getpid(), 0);
    g_ptr_array_unref(executor.tasks);
    g_clear_error(&executor.open_error);
    return served;
}

bool executor_main(GError **error) {
    int socket = PROCESS_SOCKET;
    fcntl(socket, F_SETFD, FD_CLOEXEC);
    g_autoptr(Order) first = channel_receive(socket, &order__descriptor);
    if (!first)
        return true;
    if (first->what_case != ORDER__WHAT_OPEN)
        return fail(error, ERROR_INVALID, "the executor expected an order to open a job");
    int stop = guardian_start(first->open->scratch, error);
    bool served = stop >= 0 && serve_job(socket, first, stop, error);
    remove_tree(first->open->scratch);
    return served;
}
