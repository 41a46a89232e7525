#include "shared/job/status_json.h"

#include "shared/base/json.h"
#include "shared/job/outcome.h"
#include "shared/job/summary_keys.h"

const char *job_state_name(JobState state) {
    static const char *const names[] = {"listing", "running", "reducing", "done"};
    return (unsigned)state < G_N_ELEMENTS(names) ? names[state] : "unknown";
}

const char *job_outcome_name(const JobStatus *status) {
    static const char *const names[] = {"passed", "failed", "refused", "incomplete"};
    return status->state == JOB_STATE__DONE ? names[MIN(status->exit_code, JOB_INCOMPLETE)] : NULL;
}

static json_t *seconds(uint64_t milliseconds) {
    return json_real((double)milliseconds / 1000);
}

static json_t *text_or_null(const char *text) {
    return text && *text ? json_text(text) : json_null();
}

json_t *reach_json(const Reach *reach) {
    if (!reach)
        return json_null();
    return json_pack("{s:{s:I,s:I},s:{s:I,s:I}}", "functions", "reached",
                     (json_int_t)reach->functions_reached, "total", (json_int_t)reach->functions,
                     "counters", "reached", (json_int_t)reach->counters_reached, "total",
                     (json_int_t)reach->counters);
}

void job_origin_to_json(const JobStatus *status, json_t *object) {
    json_object_set_new(object, SUMMARY_LABEL, text_or_null(status->label));
    json_object_set_new(object, SUMMARY_COMMIT, text_or_null(status->commit));
    json_object_set_new(object, SUMMARY_CLEAN,
                        status->cleanliness == CLEANLINESS__UNCHECKED
                            ? json_null()
                            : json_boolean(status->cleanliness == CLEANLINESS__CLEAN));
}

json_t *job_status_json(const JobStatus *status) {
    json_t *tests = json_pack("{s:i,s:i,s:i,s:i,s:i,s:i}", "total", status->total, "passed",
                              status->passed, "failed", status->failed, "skipped", status->skipped,
                              "queued", status->queued, "running", status->running);
    json_object_set_new(tests, SUMMARY_TESTS_REUSED, json_integer(status->reused));
    json_t *artifacts = json_array();
    for (size_t i = 0; i < status->n_artifacts; i++)
        json_array_append_new(artifacts, json_text(status->artifacts[i]));
    json_t *job = json_pack("{s:I,s:s,s:o,s:o,s:i,s:I,s:o}", "id", (json_int_t)status->id, "state",
                            job_state_name(status->state), "suite", json_text(status->title),
                            "owner", json_text(status->owner), "priority", status->priority,
                            "submitted", (json_int_t)(status->submitted_unix_ms / 1000), "seconds",
                            seconds(status->elapsed_ms));
    json_object_set_new(job, "seconds_left",
                        status->time_left_ms ? seconds(status->time_left_ms) : json_null());
    job_origin_to_json(status, job);
    json_object_set_new(job, "tests", tests);
    json_object_set_new(job, "flaky", json_integer(status->flaky));
    json_object_set_new(job, "waiting_for", text_or_null(status->waiting_for));
    json_object_set_new(job, "exit_code",
                        status->state == JOB_STATE__DONE ? json_integer(status->exit_code)
                                                         : json_null());
    json_object_set_new(job, "outcome", text_or_null(job_outcome_name(status)));
    json_object_set_new(job, "ended_early", text_or_null(status->verdict));
    json_object_set_new(job, "reach", reach_json(status->reach));
    json_object_set_new(job, "artifacts", artifacts);
    return job;
}

static json_t *worker_status_json(const WorkerStatus *status) {
    json_t *set_aside = json_array();
    for (size_t i = 0; i < status->n_set_aside; i++)
        json_array_append_new(set_aside,
                              json_pack("{s:I,s:o}", "job", (json_int_t)status->set_aside[i]->job,
                                        "reason", json_text(status->set_aside[i]->reason)));
    return json_pack("{s:o,s:o,s:i,s:i,s:o,s:o}", "name", json_text(status->name), "platform",
                     text_or_null(status->platform), "slots", status->slots, "running",
                     status->running, "silent_seconds", seconds(status->silent_ms), "set_aside",
                     set_aside);
}

json_t *farm_status_json(const FarmStatus *status) {
    json_t *jobs = json_array();
    for (size_t i = 0; i < status->n_jobs; i++)
        json_array_append_new(jobs, job_status_json(status->jobs[i]));
    json_t *workers = json_array();
    for (size_t i = 0; i < status->n_workers; i++)
        json_array_append_new(workers, worker_status_json(status->workers[i]));
    return json_pack("{s:o,s:o}", "jobs", jobs, "workers", workers);
}
