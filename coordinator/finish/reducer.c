#include "coordinator/finish/reducer.h"

#include "coordinator/core/status.h"
#include "coordinator/finish/artifacts.h"
#include "coordinator/finish/finish.h"
#include "coordinator/finish/kept_bundle.h"
#include "shared/base/log.h"

#include <malloc.h>

enum {
    FINISHING_THREADS = 2,
    RETRY_MS = 2000,
};

struct Reducer {
    ReducerOwner owner;
    GThreadPool *finishers;
    GThreadPool *preparers;
    GHashTable *under_way; /* job id to its Task */
};

typedef struct {
    Reducer *reducer;
    Job *job;
    JobStatus *status;
    Bundle *bundle;
    GError *error;
} Task;

static void task_free(void *data) {
    Task *task = data;
    job_unref(task->job);
    message_free(task->status);
    bundle_free(task->bundle);
    g_clear_error(&task->error);
    g_free(task);
    malloc_trim(0); /* a job's sums and names are most of the process, and it may run for months */
}

static gboolean forget_task(void *data) {
    Task *task = data;
    g_hash_table_remove(task->reducer->under_way, &task->job->record.id);
    return G_SOURCE_REMOVE;
}

/* Only the main thread writes to the store. The job's final status joins the same transaction. */
static void keep_bundle(const Task *task) {
    const Farm *farm = coordinator_farm(task->reducer->owner.coordinator);
    if (!task->bundle || !farm || !farm_find_job(farm, task->job->record.id))
        return;
    g_autoptr(GPtrArray) blocks = bundle_blocks(task->bundle);
    kept_bundle_add(farm->store, task->job->record.id, blocks);
}

static gboolean hear_result(void *data) {
    Task *task = data;
    const ReducerOwner *owner = &task->reducer->owner;
    if (g_error_matches(task->error, COVFARM_ERROR, ERROR_DAMAGED)) {
        log_warning("job-damaged", "job", LOG_NUMBER(task->job->record.id), "cause",
                    task->error->message);
        task->status = damaged_job_status(task->job->record.id, task->error->message);
    } else if (task->error && owner->durable) {
        coordinator_hold_job(owner->coordinator, task->job->record.id, task->error->message);
        g_timeout_add(RETRY_MS, forget_task, task);
        return G_SOURCE_REMOVE;
    } else if (task->error) {
        task->status = status_of_results(task->job, clock_now());
        task->status->state = JOB_STATE__DONE;
        task->status->exit_code = JOB_INCOMPLETE;
        task->status->verdict = g_strdup(task->error->message);
    }
    keep_bundle(task);
    coordinator_finish_job(owner->coordinator, task->status);
    owner->finished(owner->context);
    return forget_task(task);
}

static void finish(void *data, void *context G_GNUC_UNUSED) {
    Task *task = data;
    const ReducerOwner *owner = &task->reducer->owner;
    g_autofree char *folder = artifact_folder(owner->state, task->job->record.id);
    Store *store = store_open(owner->store_path, owner->durable, &task->error);
    if (store)
        task->status =
            finish_job(task->job, store, folder, owner->durable, &task->bundle, &task->error);
    database_close(store);
    g_idle_add_full(G_PRIORITY_DEFAULT, hear_result, task, NULL);
}

void reducer_review(Reducer *reducer) {
    const Farm *farm = coordinator_farm(reducer->owner.coordinator);
    for (guint i = 0; farm && i < farm->assignments->len; i++) {
        Job *job = ((Assignment *)farm->assignments->pdata[i])->job;
        if (!job->record.closed || g_hash_table_contains(reducer->under_way, &job->record.id))
            continue;
        Task *task = g_new(Task, 1);
        *task = (Task){.reducer = reducer, .job = job_ref(job)};
        g_hash_table_insert(reducer->under_way, &job->record.id, task);
        g_thread_pool_push(reducer->finishers, task, NULL);
    }
}

static void prepare(void *module, void *context G_GNUC_UNUSED) {
    module_prepare(module);
    module_unref(module);
}

void reducer_prepare(Reducer *reducer) {
    const Farm *farm = coordinator_farm(reducer->owner.coordinator);
    for (guint i = 0; farm && i < farm->assignments->len; i++) {
        Job *job = ((Assignment *)farm->assignments->pdata[i])->job;
        for (Module *module; (module = g_queue_pop_head(&job->unprepared));)
            g_thread_pool_push(reducer->preparers, module, NULL);
    }
}

Reducer *reducer_new(ReducerOwner owner) {
    Reducer *reducer = g_new(Reducer, 1);
    *reducer = (Reducer){
        .owner = owner,
        .finishers = g_thread_pool_new(finish, NULL, FINISHING_THREADS, FALSE, NULL),
        .preparers = g_thread_pool_new(prepare, NULL, 1, FALSE, NULL),
        .under_way = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, task_free),
    };
    return reducer;
}
