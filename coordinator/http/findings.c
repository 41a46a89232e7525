#include "coordinator/http/findings.h"

#include "coordinator/finish/artifacts.h"
#include "coordinator/finish/summary.h"
#include "coordinator/http/limits.h"
#include "shared/base/json.h"
#include "shared/job/problem.h"
#include "shared/job/summary_keys.h"

static json_t *load_summary(const Query *query, GError **error) {
    const char *name = output_types[OUTPUT_SUMMARY].artifact;
    if (!artifact_is_listed(query->job, name)) /* the job is lost, and its status says why */
        return json_pack("{s:[],s:[]}", SUMMARY_MODULES, SUMMARY_LEFT_OUT);
    g_autoptr(GBytes) text = artifact_map(query->job, query->site->state, name, true, error);
    if (!text)
        return NULL;
    json_error_t cause;
    json_t *summary = json_loadb((const char *)bytes_of(text).data, bytes_of(text).size, 0, &cause);
    if (!summary)
        fail(error, ERROR_FAILED, "%s is damaged: %s", name, cause.text);
    return summary;
}

/* ---- Problems ---- */

static json_t *problems_so_far(const Query *query) {
    g_autoptr(GPtrArray) problems = problem_array_new();
    store_gather_problems(query->store, query->job->id, problems);
    return json_pack("{s:o}", SUMMARY_PROBLEMS, summary_of_problems(problems));
}

static bool same_member(const json_t *a, const json_t *b, const char *key) {
    return json_equal(json_object_get(a, key), json_object_get(b, key));
}

/* A summary has those of one severity and kind side by side. */
static json_t *group_problems(const json_t *problems) {
    json_t *groups = json_array();
    json_t *group = NULL;
    for (size_t i = 0; i < json_array_size(problems); i++) {
        const json_t *problem = json_array_get(problems, i);
        if (!same_member(group, problem, SUMMARY_PROBLEM_KIND) ||
            !same_member(group, problem, SUMMARY_PROBLEM_SEVERITY)) {
            group = json_pack("{s:s,s:s,s:i,s:[]}", "kind",
                              json_text_at(problem, SUMMARY_PROBLEM_KIND), "severity",
                              json_text_at(problem, SUMMARY_PROBLEM_SEVERITY), "count", 0, "first");
            json_array_append_new(groups, group);
        }
        json_int_t count =
            (json_int_t)MAX(json_array_size(json_object_get(problem, SUMMARY_PROBLEM_TESTS)), 1);
        json_object_set_new(group, "count", json_integer(json_integer_at(group, "count") + count));
        json_t *first = json_object_get(group, "first");
        if (json_array_size(first) < HTTP_PROBLEMS_OF_KIND)
            json_array_append_new(
                first, json_pack("{s:s,s:s}", "test", json_text_at(problem, SUMMARY_PROBLEM_TEST),
                                 "message", json_text_at(problem, SUMMARY_PROBLEM_MESSAGE)));
    }
    return groups;
}

HttpResponse answer_problems(const Query *query) {
    g_autoptr(GError) error = NULL;
    json_auto_t *summary =
        query->job->state == JOB_STATE__DONE ? load_summary(query, &error) : problems_so_far(query);
    if (error)
        return store_trouble(error->message);
    return http_json(
        json_pack("{s:o}", "problems", group_problems(json_object_get(summary, SUMMARY_PROBLEMS))));
}

/* ---- Modules ---- */

typedef struct {
    uint64_t job;
    json_t *found; /* NULL if the job is finished */
} ModuleSearch;

static void list_modules_so_far(const Farm *farm, void *context) {
    ModuleSearch *search = context;
    const Assignment *assignment = farm_find_job(farm, search->job);
    if (assignment)
        search->found =
            json_pack("{s:o,s:o}", SUMMARY_MODULES, summary_of_modules(assignment->job, true),
                      SUMMARY_LEFT_OUT, summary_of_modules(assignment->job, false));
}

HttpResponse answer_modules(const Query *query) {
    g_autoptr(GError) error = NULL;
    ModuleSearch search = {.job = query->job->id};
    if (!look_at_farm(query->site, list_modules_so_far, &search, &error))
        return store_trouble(error->message);
    json_auto_t *summary = search.found ? search.found : load_summary(query, &error);
    if (error)
        return store_trouble(error->message);
    return http_json(json_pack("{s:O?,s:O?}", "modules", json_object_get(summary, SUMMARY_MODULES),
                               "left_out", json_object_get(summary, SUMMARY_LEFT_OUT)));
}
