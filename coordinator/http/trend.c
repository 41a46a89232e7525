#include "coordinator/http/trend.h"

#include "coordinator/http/limits.h"
#include "coordinator/store/trend.h"
#include "shared/base/json.h"
#include "shared/job/status_json.h"

static void add_point(const TrendPoint *point, void *points) {
    json_array_append_new(points, json_pack("{s:I,s:I,s:i,s:b,s:o}", "job", (json_int_t)point->job,
                                            "finished", (json_int_t)(point->finished / 1000),
                                            "tests", point->tests, "partial", point->partial,
                                            "reach", reach_json(&point->reach)));
}

HttpResponse answer_trend(const Query *query) {
    g_auto(GStrv) names = trend_suites(query->store, HTTP_MAX_SUITES);
    json_t *suites = json_array();
    for (char **name = names; *name; name++)
        json_array_append_new(suites, json_text(*name));
    const char *asked = g_hash_table_lookup(query->parameters, "suite");
    const char *suite = asked ? asked : names[0];
    json_t *points = json_array();
    if (suite)
        trend_each_point(query->store, suite, add_point, points);
    return http_json(json_pack("{s:o,s:o,s:o}", "suites", suites, "suite",
                               suite ? json_text(suite) : json_null(), "points", points));
}
