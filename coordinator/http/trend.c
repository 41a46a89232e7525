#include "coordinator/http/trend.h"

#include "coordinator/finish/folder_lines.h"
#include "coordinator/http/limits.h"
#include "coordinator/store/series.h"
#include "coordinator/store/trend.h"
#include "shared/base/json.h"
#include "shared/job/status_json.h"

static json_t *text_or_null(const char *text) {
    return *text ? json_text(text) : json_null();
}

static json_t *share_json(Share share) {
    return json_pack("{s:I,s:I}", "reached", (json_int_t)share.covered, "total",
                     (json_int_t)share.count);
}

static json_t *lines_json(Bytes folders, const char *folder) {
    Share lines;
    return folder_lines_find(folders, folder, &lines) ? share_json(lines) : json_null();
}

static json_t *point_json(const TrendPoint *point) {
    return json_pack("{s:I,s:I,s:i,s:o}", "job", (json_int_t)point->job, "finished",
                     (json_int_t)(point->finished / 1000), "tests", point->tests, "reach",
                     reach_json(&point->reach));
}

/* ---- By suite ---- */

static void add_point_of_suite(const TrendPoint *point, void *points) {
    json_t *described = point_json(point);
    json_object_set_new(described, "partial", json_boolean(point->partial));
    json_array_append_new(points, described);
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
        trend_each_of_suite(query->store, suite, add_point_of_suite, points);
    return http_json(json_pack("{s:o,s:o,s:o}", "suites", suites, "suite",
                               suite ? json_text(suite) : json_null(), "points", points));
}

/* ---- By series ---- */

static void add_series(const TrendSeries *series, void *list) {
    json_array_append_new(
        list, json_pack("{s:s,s:o,s:o,s:o,s:b,s:I,s:I}", "id", series->id, "label",
                        text_or_null(series->label), "suite", json_text(series->suite), "variant",
                        text_or_null(series->variant), "mixed", series->is_mixed, "jobs",
                        (json_int_t)series->jobs, "latest_job", (json_int_t)series->latest_job));
}

HttpResponse answer_series_list(const Query *query) {
    json_t *list = json_array();
    trend_each_series(query->store, HTTP_MAX_SUITES, add_series, list);
    return http_json(json_pack("{s:o}", "series", list));
}

typedef struct {
    const char *folder;
    json_t *points;
    uint64_t latest_job; /* that has lines; an incomplete one only if no complete one has */
    bool latest_is_complete;
} SeriesPoints;

static void add_point_of_series(const TrendPoint *point, void *context) {
    SeriesPoints *series = context;
    json_t *described = point_json(point);
    json_object_update_new(
        described,
        json_pack("{s:o,s:b,s:b,s:o,s:o}", "lines", lines_json(point->folders, series->folder),
                  "complete", point->complete, "expired", point->expired, "commit",
                  text_or_null(point->commit), "warning", text_or_null(point->warning)));
    json_array_append_new(series->points, described);
    if (point->folders.size > 0 && (point->complete || !series->latest_is_complete)) {
        series->latest_job = point->job;
        series->latest_is_complete = point->complete;
    }
}

static void add_folder(const FolderLines *folder, void *list) {
    if (*folder->path)
        json_array_append_new(list, json_pack("{s:o,s:o}", "path", json_text(folder->path), "lines",
                                              share_json(folder->lines)));
}

static void add_folders(const TrendPoint *point, void *list) {
    folder_lines_each(point->folders, add_folder, list);
}

/* A series that has no points is null. */
static HttpResponse describe_series(const Query *query, const char *id) {
    const char *asked = query_text(query, "folder");
    g_autofree char *folder =
        g_strconcat(asked, *asked && !g_str_has_suffix(asked, "/") ? "/" : "", NULL);
    json_auto_t *found = json_array();
    trend_visit_series(query->store, id, add_series, found);
    SeriesPoints series = {.folder = folder, .points = json_array()};
    trend_each_of_series(query->store, id, add_point_of_series, &series);
    json_t *folders = json_array();
    trend_visit_job(query->store, series.latest_job, add_folders, folders);
    return http_json(json_pack("{s:O?,s:o,s:o,s:o}", "series", json_array_get(found, 0), "folder",
                               json_text(folder), "points", series.points, "folders", folders));
}

static void note_existence(const TrendSeries *series G_GNUC_UNUSED, void *exists) {
    *(bool *)exists = true;
}

HttpResponse answer_series(const Query *query) {
    bool exists = false;
    trend_visit_series(query->store, query->rest, note_existence, &exists);
    return exists
               ? describe_series(query, query->rest)
               : http_error(NNG_HTTP_STATUS_NOT_FOUND, "the trend has no series '%s'", query->rest);
}

HttpResponse answer_series_of_job(const Query *query) {
    JobRecord record;
    if (!store_load_job(query->store, query->job->id, &record))
        return describe_series(query, "");
    HashText id = series_id(record.spec);
    job_record_clear(&record);
    return describe_series(query, id.text);
}

/* ---- One job ---- */

static void take_lines(const TrendPoint *point, void *lines) {
    *(json_t **)lines = lines_json(point->folders, "");
}

json_t *lines_of_job_json(Store *store, uint64_t job) {
    json_t *lines = json_null();
    trend_visit_job(store, job, take_lines, (void *)&lines);
    return lines;
}
