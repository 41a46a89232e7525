#include "coordinator/http/jobs.h"

#include "coordinator/core/status.h"
#include "coordinator/finish/artifacts.h"
#include "coordinator/http/limits.h"
#include "shared/job/status_json.h"

typedef struct {
    unsigned finished_jobs;
    FarmStatus *status;
} Overview;

static void take_overview(const Farm *farm, void *context) {
    Overview *overview = context;
    overview->status = status_of_farm(farm, NULL, overview->finished_jobs);
}

/* One member of what `covfarm status --json` prints. */
static HttpResponse part_of_status(const Query *query, const char *key, unsigned finished_jobs) {
    g_autoptr(GError) error = NULL;
    Overview overview = {.finished_jobs = finished_jobs};
    if (!look_at_farm(query->site, take_overview, &overview, &error))
        return store_trouble(error->message);
    json_auto_t *whole = farm_status_json(overview.status);
    message_free(overview.status);
    return http_json(json_pack("{s:O}", key, json_object_get(whole, key)));
}

HttpResponse answer_jobs(const Query *query) {
    g_autoptr(GError) error = NULL;
    uint64_t finished = HTTP_DEFAULT_JOBS;
    if (!query_number(query, "finished", 0, HTTP_MAX_JOBS, &finished, &error))
        return bad_request(error);
    return part_of_status(query, "jobs", (unsigned)finished);
}

HttpResponse answer_workers(const Query *query) {
    return part_of_status(query, "workers", 0);
}

HttpResponse answer_job(const Query *query) {
    return http_json(job_status_json(query->job));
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
