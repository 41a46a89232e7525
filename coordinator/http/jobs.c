#include "coordinator/http/jobs.h"

#include "coordinator/core/status.h"
#include "coordinator/finish/artifacts.h"
#include "coordinator/http/limits.h"
#include "coordinator/http/trend.h"
#include "coordinator/store/finished_jobs.h"
#include "shared/job/status_json.h"

static void take_open_jobs_and_workers(const Farm *farm, void *status) {
    *(FarmStatus **)status = status_of_farm(farm, NULL, 0);
}

static json_t *describe_job(const Query *query, const JobStatus *job) {
    json_t *described = job_status_json(job);
    if (g_str_equal(query_text(query, "with"), "lines"))
        json_object_set_new(described, "lines", lines_of_job_json(query->store, job->id));
    return described;
}

static bool lists_job(const FarmStatus *status, uint64_t id) {
    for (size_t i = 0; i < status->n_jobs; i++)
        if (status->jobs[i]->id == id)
            return true;
    return false;
}

/* The finished jobs are read on this thread, and after the open ones. So a job that finishes
 * meanwhile is in both lists, and never in neither. */
HttpResponse answer_jobs(const Query *query) {
    g_autoptr(GError) error = NULL;
    uint64_t count = HTTP_DEFAULT_JOBS;
    uint64_t before = G_MAXINT64;
    if (!query_number(query, "finished", 0, HTTP_MAX_JOBS, &count, &error) ||
        !query_number(query, "before", 1, G_MAXINT64, &before, &error))
        return bad_request(error);
    JobFilter filter = JOB_FILTER__INIT;
    filter.any_owner = true;
    filter.label = (char *)query_text(query, "label");

    g_autoptr(FarmStatus) open = NULL;
    if (!look_at_farm(query->site, take_open_jobs_and_workers, (void *)&open, &error))
        return store_trouble(error->message);
    g_autoptr(FarmStatus) listed = MESSAGE_NEW(farm_status);
    finished_jobs_before(query->store, before, &filter, (unsigned)count, listed);
    json_t *jobs = json_array();
    for (size_t i = 0; i < open->n_jobs; i++)
        if (job_filter_fits(&filter, open->jobs[i]) && !lists_job(listed, open->jobs[i]->id))
            json_array_append_new(jobs, describe_job(query, open->jobs[i]));
    for (size_t i = 0; i < listed->n_jobs; i++)
        json_array_append_new(jobs, describe_job(query, listed->jobs[i]));
    return http_json(json_pack("{s:o}", "jobs", jobs));
}

HttpResponse answer_workers(const Query *query) {
    g_autoptr(GError) error = NULL;
    g_autoptr(FarmStatus) status = NULL;
    if (!look_at_farm(query->site, take_open_jobs_and_workers, (void *)&status, &error))
        return store_trouble(error->message);
    json_auto_t *whole = farm_status_json(status);
    return http_json(json_pack("{s:O}", "workers", json_object_get(whole, "workers")));
}

HttpResponse answer_job(const Query *query) {
    return http_json(describe_job(query, query->job));
}

HttpResponse answer_artifact(const Query *query) {
    if (!artifact_is_listed(query->job, query->rest))
        return http_error(NNG_HTTP_STATUS_NOT_FOUND, "job %" G_GUINT64_FORMAT " has no file '%s'%s",
                          query->job->id, query->rest,
                          query->job->state == JOB_STATE__DONE ? "" : ": it is not finished");
    g_autoptr(GError) error = NULL;
    uint64_t size;
    GBytes *content =
        artifact_is_in_store(query->job, query->rest)
            ? artifact_read_bundle(query->job, query->store, 0, SIZE_MAX, &size, &error)
            : artifact_map(query->job, query->site->state, query->rest, true, &error);
    if (!content)
        return store_trouble(error->message);
    return (HttpResponse){NNG_HTTP_STATUS_OK, artifact_media_type(query->rest), content};
}
