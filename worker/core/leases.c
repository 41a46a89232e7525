#include "worker/core/leases.h"

static void task_free(void *data) {
    Task *task = data;
    message_free(task->test);
    g_free(task);
}

void leases_init(Leases *leases) {
    *leases =
        (Leases){.by_ticket = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, task_free)};
}

void leases_clear(Leases *leases) {
    g_hash_table_unref(leases->by_ticket);
}

void leases_add(Leases *leases, const Shard *shard) {
    for (size_t i = 0; i < MAX(shard->n_tests, 1); i++) {
        Task *task = g_new(Task, 1);
        *task = (Task){
            .ticket = ++leases->last_ticket,
            .job = shard->job,
            .lease = shard->lease,
            .test = shard->n_tests ? message_copy(shard->tests[i]) : NULL,
            .urgent = shard->urgent,
            .in_all.data = task,
            .in_state.data = task,
        };
        g_queue_push_tail_link(&leases->all, &task->in_all);
        g_queue_push_tail_link(&leases->by_state[TASK_UNSTARTED], &task->in_state);
        g_hash_table_insert(leases->by_ticket, &task->ticket, task);
    }
}

Task *leases_find(const Leases *leases, uint64_t ticket) {
    return g_hash_table_lookup(leases->by_ticket, &ticket);
}

void leases_set_state(Leases *leases, Task *task, TaskState state) {
    g_queue_unlink(&leases->by_state[task->state], &task->in_state);
    g_queue_push_tail_link(&leases->by_state[state], &task->in_state);
    task->state = state;
    task->described = false;
}

void leases_remove(Leases *leases, Task *task) {
    if (!task)
        return;
    g_queue_unlink(&leases->all, &task->in_all);
    g_queue_unlink(&leases->by_state[task->state], &task->in_state);
    g_hash_table_remove(leases->by_ticket, &task->ticket);
}

void leases_recall(Leases *leases, const Recall *recall) {
    uint32_t left = recall->count;
    for (GList *link = leases->by_state[TASK_UNSTARTED].head, *next; link && left; link = next) {
        Task *task = link->data;
        next = link->next;
        if (task->lease == recall->lease) {
            leases_remove(leases, task);
            left--;
        }
    }
}

uint32_t leases_busy_slots(const Leases *leases) {
    return leases->by_state[TASK_RUNNING].length + leases->by_state[TASK_ABANDONED].length;
}

static bool includes_job(const GQueue *tasks, uint64_t job) {
    for (const GList *link = tasks->head; link; link = link->next)
        if (((const Task *)link->data)->job == job)
            return true;
    return false;
}

bool leases_have_work_of(const Leases *leases, uint64_t job) {
    return includes_job(&leases->by_state[TASK_RUNNING], job) ||
           includes_job(&leases->by_state[TASK_UNSTARTED], job);
}

void leases_describe(Leases *leases, Poll *poll) {
    Holding *holding = NULL;
    for (GList *link = leases->all.head; link; link = link->next) {
        Task *task = link->data;
        if (task->state == TASK_ABANDONED)
            continue;
        if (!holding || holding->lease != task->lease) {
            holding = MESSAGE_NEW(holding);
            holding->lease = task->lease;
            MESSAGE_APPEND(poll, holdings, holding);
        }
        task->described = true;
        holding->unstarted += task->test && task->state == TASK_UNSTARTED;
        holding->running += task->state == TASK_RUNNING;
        if (task->test && task->state == TASK_CRASHED)
            MESSAGE_APPEND(holding, crashed, task->test->index);
        else if (task->test)
            MESSAGE_APPEND(holding, tests, task->test->index);
    }
}

void leases_forget_reported_crashes(Leases *leases) {
    for (GList *link = leases->by_state[TASK_CRASHED].head, *next; link; link = next) {
        Task *task = link->data;
        next = link->next;
        if (task->described)
            leases_remove(leases, task);
    }
}
