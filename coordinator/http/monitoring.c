#include "coordinator/http/monitoring.h"

#include "shared/job/limits.h"
#include "shared/job/status_json.h"

/* The farm in numbers. Those of jobs and workers are 0 while it is not loaded. */
typedef struct {
    CoordinatorCounters counters;
    bool healthy;
    uint64_t jobs[JOB_STATE__DONE];
    uint64_t tests_left;
    uint64_t tests_running;
    uint64_t tests_to_serve;
    uint64_t workers;
    uint64_t slots;
    Millis oldest_job_age;
} Census;

static void count_farm(const Farm *farm, void *context) {
    Census *census = context;
    for (guint i = 0; i < farm->assignments->len; i++) {
        const Assignment *assignment = farm->assignments->pdata[i];
        const Job *job = assignment->job;
        census->oldest_job_age = MAX(census->oldest_job_age, farm->now - job->record.submitted);
        if (job->record.closed) {
            census->jobs[JOB_STATE__REDUCING]++;
        } else if (job->tests) {
            census->jobs[JOB_STATE__RUNNING]++;
            census->tests_left += job->test_count - job->done_count;
            census->tests_running += assignment->running;
        } else {
            census->jobs[JOB_STATE__LISTING]++;
        }
        census->tests_to_serve += farm_demand_of(assignment);
    }
    for (guint i = 0; i < farm->workers->len; i++)
        census->workers += ((const Worker *)farm->workers->pdata[i])->poll->slots > 0;
    census->slots = farm->slots;
}

static void take_census(const Coordinator *coordinator, void *context) {
    Census *census = context;
    census->counters = *coordinator_counters(coordinator);
    census->healthy = !coordinator_trouble(coordinator);
    if (coordinator_farm(coordinator))
        count_farm(coordinator_farm(coordinator), census);
}

/* Anyone may ask, so the cause, which names a path, is left to the log. */
HttpResponse answer_health(const Query *query) {
    Census census = {0};
    look_at_coordinator(query->site, take_census, &census);
    return census.healthy
               ? http_text(NNG_HTTP_STATUS_OK, "text/plain", g_string_new("ok\n"))
               : http_text(NNG_HTTP_STATUS_SERVICE_UNAVAILABLE, "text/plain",
                           g_string_new("the coordinator cannot store its state: see its log\n"));
}

HttpResponse answer_scale(const Query *query) {
    g_autoptr(GError) error = NULL;
    uint64_t slots = 1;
    if (!query_number(query, "slots", 1, MAX_SLOTS, &slots, &error))
        return bad_request(error);
    Census census = {0};
    if (!look_at_farm(query->site, count_farm, &census, &error))
        return store_trouble(error->message);
    uint64_t tests = census.tests_to_serve;
    return http_json(json_pack("{s:I,s:I}", "tests", (json_int_t)tests, "workers",
                               (json_int_t)((tests + slots - 1) / slots)));
}

static void describe(GString *out, const char *name, const char *help) {
    g_string_append_printf(out, "# HELP covfarm_%s %s\n# TYPE covfarm_%s %s\n", name, help, name,
                           g_str_has_suffix(name, "_total") ? "counter" : "gauge");
}

static void write_metric(GString *out, const char *name, uint64_t value, const char *help) {
    describe(out, name, help);
    g_string_append_printf(out, "covfarm_%s %" G_GUINT64_FORMAT "\n", name, value);
}

static void write_gauges(GString *out, const Census *census) {
    describe(out, "build_info", "Always 1; the label has the coordinator's version.");
    g_string_append(out, "covfarm_build_info{version=\"" COVFARM_VERSION "\"} 1\n");
    write_metric(out, "store_healthy", census->healthy, "0 while the state cannot be stored.");
    describe(out, "jobs", "Jobs that are not finished.");
    for (unsigned state = 0; state < G_N_ELEMENTS(census->jobs); state++)
        g_string_append_printf(out, "covfarm_jobs{state=\"%s\"} %" G_GUINT64_FORMAT "\n",
                               job_state_name(state), census->jobs[state]);
    write_metric(out, "oldest_job_age_seconds", (uint64_t)census->oldest_job_age / 1000,
                 "Time since the oldest unfinished job was submitted.");
    write_metric(out, "tests_left", census->tests_left, "Tests that are queued or running.");
    write_metric(out, "tests_running", census->tests_running, "Tests that are running.");
    write_metric(out, "workers", census->workers, "Connected workers.");
    write_metric(out, "slots", census->slots, "Tests that the workers can run at once.");
}

static void write_counters(GString *out, const CoordinatorCounters *counters) {
    write_metric(out, "jobs_finished_total", counters->jobs_finished, "Jobs that were finished.");
    write_metric(out, "deltas_accepted_total", counters->deltas_accepted,
                 "Deltas that were acknowledged, repeats included.");
    write_metric(out, "deltas_refused_total", counters->deltas_refused,
                 "Deltas that were refused.");
    write_metric(out, "delta_bytes_total", counters->delta_bytes,
                 "Compressed size of the deltas that were received.");
    write_metric(out, "workers_lost_total", counters->workers_lost,
                 "Workers that vanished without leaving.");
    write_metric(out, "store_failures_total", counters->store_failures, "Commits that failed.");
}

HttpResponse answer_metrics(const Query *query) {
    Census census = {0};
    look_at_coordinator(query->site, take_census, &census);
    GString *out = g_string_new(NULL);
    write_gauges(out, &census);
    write_counters(out, &census.counters);
    return http_text(NNG_HTTP_STATUS_OK, "text/plain; version=0.0.4; charset=utf-8", out);
}
