/* A document may take seconds to make, on every CPU. That happens on a thread of low priority, from
 * which the engine's threads inherit theirs, so the loop that serves the workers always goes first.
 * The thread is new each time, because a process may not raise a priority again. */
#include "coordinator/http/coverage.h"

#include "coordinator/finish/artifacts.h"
#include "coordinator/http/coverage_cache.h"

#include <sys/resource.h>
#include <unistd.h>

enum {
    NICENESS = 10 /* above the coordinator's */
};

static HttpResponse make_document(const CoverageChoice *choice) {
    const char *name = choice->query->rest;
    g_autoptr(GError) error = NULL;
    g_autoptr(OpenCoverage) coverage = coverage_open(choice, &error);
    GBytes *body =
        coverage ? coverage_site_document(coverage_site_of(coverage), name, DOCUMENT_PLAIN, &error)
                 : NULL;
    if (body)
        return (HttpResponse){NNG_HTTP_STATUS_OK,
                              document_is_json(name) ? "application/json" : "text/plain", body};
    if (!g_error_matches(error, COVFARM_ERROR, ERROR_INVALID))
        return store_trouble(error->message);
    bool are_unlike = !coverage && choice->earlier;
    return http_error(are_unlike ? NNG_HTTP_STATUS_CONFLICT : NNG_HTTP_STATUS_NOT_FOUND, "%s",
                      error->message);
}

static void *make_in_background(void *choice) {
    id_t thread = (id_t)gettid();
    setpriority(PRIO_PROCESS, thread, getpriority(PRIO_PROCESS, thread) + NICENESS);
    HttpResponse response = make_document(choice);
    return g_memdup2(&response, sizeof response);
}

static HttpResponse answer_choice(CoverageChoice *choice) {
    static int under_way;
    GThread *thread = g_atomic_int_add(&under_way, 1) < COVERAGE_MAX_REQUESTS
                          ? g_thread_try_new("coverage", make_in_background, choice, NULL)
                          : NULL;
    g_autofree HttpResponse *response = thread ? g_thread_join(thread) : NULL;
    g_atomic_int_add(&under_way, -1);
    return response ? *response
                    : http_error(NNG_HTTP_STATUS_SERVICE_UNAVAILABLE,
                                 "too many requests for coverage are under way: try again");
}

static bool has_bundle(const JobStatus *job) {
    return artifact_is_listed(job, output_types[OUTPUT_BUNDLE].artifact);
}

static HttpResponse refuse_job(const JobStatus *job) {
    return http_error(
        NNG_HTTP_STATUS_NOT_FOUND, "job %" G_GUINT64_FORMAT " has no coverage to show%s", job->id,
        job->state == JOB_STATE__DONE ? ": it has no bundle" : ": it is not finished");
}

HttpResponse answer_coverage(const Query *query) {
    g_autoptr(GError) error = NULL;
    uint64_t earlier = 0;
    uint64_t allows_narrowed = 0;
    if (!query_number(query, "compare", 1, G_MAXINT64, &earlier, &error) ||
        !query_number(query, "allow_narrowed", 0, 1, &allows_narrowed, &error))
        return bad_request(error);
    if (!has_bundle(query->job))
        return refuse_job(query->job);
    if (!earlier)
        return answer_choice(&(CoverageChoice){.query = query});
    g_autoptr(JobStatus) status = NULL;
    if (!look_up_job(query->site, earlier, &status, &error))
        return store_trouble(error->message);
    if (!status)
        return http_error(NNG_HTTP_STATUS_NOT_FOUND,
                          "there is no job %" G_GUINT64_FORMAT ", or it has expired", earlier);
    return has_bundle(status) ? answer_choice(&(CoverageChoice){query, status, allows_narrowed})
                              : refuse_job(status);
}
