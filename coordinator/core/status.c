#include "coordinator/core/status.h"

#include "coordinator/core/job_closing.h"
#include "coordinator/core/time_left.h"
#include "shared/job/result.h"
#include "shared/job/spec.h"

enum {
    NEWS_BYTES_IN_REPLY = 1 << 20
};

JobStatus *status_of_results(const Job *job, Millis now) {
    JobStatus *status = MESSAGE_NEW(job_status);
    status->id = job->record.id;
    status->state = job->tests ? JOB_STATE__RUNNING : JOB_STATE__LISTING;
    if (job->record.closed)
        status->state = JOB_STATE__REDUCING;
    status->identity = job_identity(job->record.nonce);
    status->suite_key = job_suite_key(job->record.spec);
    status->title = job_title(job->record.spec);
    status->owner = g_strdup(job->record.spec->owner);
    status->label = g_strdup(job->record.spec->label);
    status->commit = g_strdup(job->record.spec->commit);
    status->cleanliness = job->record.spec->cleanliness;
    status->priority = job->record.spec->priority;
    status->shipped = job->record.spec->shipment != NULL;
    status->submitted_unix_ms = job->record.submitted;
    status->elapsed_ms = (uint64_t)MAX(now - job->record.submitted, 0);
    status->total = job->test_count;
    status->passed = job->verdicts[VERDICT__PASSED];
    status->failed = job->verdicts[VERDICT__FAILED];
    status->flaky = job->flaky_count;
    status->only_explains = job_only_explains(job);
    status->has_all_tests = !job_is_narrowed(job->record.spec);
    status->reused = job->reused_count;
    status->skipped = job->verdicts[VERDICT__SKIPPED];
    return status;
}

static JobStatus *status_of_assignment(const Farm *farm, const Assignment *assignment) {
    const Job *job = assignment->job;
    JobStatus *status = status_of_results(job, farm->now);
    if (job->record.closed) {
        status->waiting_for = g_strdup(assignment->obstacle);
        return status;
    }
    uint32_t leased = 0;
    for (const GList *link = assignment->leases.head; link; link = link->next)
        leased += ((const Lease *)link->data)->held;
    status->queued = job->test_count - job->done_count - leased;
    status->running = assignment->running;
    status->waiting_for = job_waiting_for(farm, assignment);
    status->time_left_ms = (uint64_t)job_time_left(farm, assignment);
    return status;
}

JobStatus *status_of_job(const Farm *farm, uint64_t id) {
    const Assignment *assignment = farm_find_job(farm, id);
    return assignment ? status_of_assignment(farm, assignment)
                      : store_finished_job(farm->store, id);
}

typedef struct {
    JobStatus *status;
    size_t bytes;
} NewsBatch;

static bool add_entry(const Entry *entry, void *context) {
    NewsBatch *batch = context;
    if (batch->bytes > NEWS_BYTES_IN_REPLY) {
        batch->status->more_news = true;
        return false;
    }
    News *news = MESSAGE_NEW(news);
    news->id = entry->id;
    news->worker = g_strdup(entry->worker);
    news->results = MESSAGE_NEW(results);
    for (size_t i = 0; i < entry->results->n_results; i++) {
        const TestResult *result = entry->results->results[i];
        if (result_is_notable(result))
            MESSAGE_APPEND(news->results, results, message_copy(result));
    }
    for (size_t i = 0; i < entry->results->n_problems; i++)
        MESSAGE_APPEND(news->results, problems, message_copy(entry->results->problems[i]));
    batch->bytes += news__get_packed_size(news);
    MESSAGE_APPEND(batch->status, news, news);
    return true;
}

void status_add_news(const Farm *farm, JobStatus *status, uint64_t after) {
    store_each_notable_entry(farm->store, status->id, after, add_entry, &(NewsBatch){status, 0});
}

static WorkerStatus *status_of_worker(const Farm *farm, const Worker *worker) {
    WorkerStatus *status = MESSAGE_NEW(worker_status);
    status->name = g_strdup(worker->poll->name);
    status->slots = worker->poll->slots;
    status->platform = g_strdup(worker->poll->platform);
    status->silent_ms = (uint64_t)(farm->now - worker->heard);
    for (const GList *link = worker->leases.head; link; link = link->next)
        status->running += ((const Lease *)link->data)->running;
    for (guint i = 0; i < farm->assignments->len; i++) {
        const Assignment *assignment = farm->assignments->pdata[i];
        const char *reason = health_unfit_reason(assignment->health, worker->id);
        if (!reason)
            continue;
        Unfit *unfit = MESSAGE_NEW(unfit);
        unfit->job = assignment->job->record.id;
        unfit->reason = g_strdup(reason);
        MESSAGE_APPEND(status, set_aside, unfit);
    }
    return status;
}

FarmStatus *status_of_farm(const Farm *farm, const JobFilter *filter, unsigned finished_jobs) {
    FarmStatus *status = MESSAGE_NEW(farm_status);
    for (guint i = 0; i < farm->assignments->len; i++)
        MESSAGE_APPEND(status, jobs, status_of_assignment(farm, farm->assignments->pdata[i]));
    store_latest_finished_jobs(farm->store, filter, finished_jobs, status);
    for (guint i = 0; i < farm->workers->len; i++) {
        const Worker *worker = farm->workers->pdata[i];
        if (worker->poll->slots > 0) /* it has been heard since the restart */
            MESSAGE_APPEND(status, workers, status_of_worker(farm, worker));
    }
    return status;
}
