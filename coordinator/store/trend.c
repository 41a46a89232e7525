#include "coordinator/store/trend.h"

#include "coordinator/store/series.h"
#include "shared/job/limits.h"
#include "shared/job/narrowing.h"

/* ---- Writing ---- */

static bool is_partial(const JobSpec *spec, const JobStatus *status) {
    json_auto_t *narrowing = job_narrowing_json(spec);
    return !job_outcome_is_complete(status->exit_code) || json_object_size(narrowing) > 0;
}

void trend_add(Store *store, const JobSpec *spec, const JobStatus *status, Millis now) {
    const Reach *reach = status->reach;
    if (!reach)
        return;
    bool partial = is_partial(spec, status);
    database_write(store,
                   "INSERT INTO trend (job, suite, label, partial, finished_ms, tests, functions, "
                   "functions_reached, counters, counters_reached) "
                   "VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                   status->id, status->title, spec->label, partial, now, status->total,
                   reach->functions, reach->functions_reached, reach->counters,
                   reach->counters_reached);
    database_write(store,
                   "DELETE FROM trend WHERE job IN (SELECT job FROM trend WHERE suite = ? "
                   "AND label = ? AND partial = ? ORDER BY job DESC LIMIT -1 OFFSET ?)",
                   status->title, spec->label, partial, MAX_TREND_POINTS_OF_SUITE);
    database_write(store,
                   "DELETE FROM trend WHERE job IN "
                   "(SELECT job FROM trend ORDER BY job DESC LIMIT -1 OFFSET ?)",
                   MAX_TREND_POINTS);
}

GArray *trend_undescribed_jobs(Store *store) {
    return rows_collect_integers(
        database_read(store, "SELECT job FROM trend WHERE series IS NULL"));
}

void trend_describe(Store *store, const JobSpec *spec, const JobStatus *status, Bytes folders,
                    const char *warning) {
    HashText series = series_id(spec);
    g_autofree char *variant = series_variant(spec);
    database_write(store,
                   "UPDATE trend SET series = ?, label = ?, variant = ?, partial = ?, "
                   "complete = ?, commit_id = ? WHERE job = ?",
                   series.text, spec->label, variant, is_partial(spec, status),
                   job_outcome_is_complete(status->exit_code), spec->commit, status->id);
    if (folders.size > 0)
        database_write(store, "REPLACE INTO trend_lines VALUES (?1, ?2, checksum(?3, ?1), ?3)",
                       status->id, warning, folders);
}

static char *suite_of_point(Store *store, uint64_t job) {
    g_auto(Rows) rows = database_read(store, "SELECT suite FROM trend WHERE job = ?", job);
    return g_strdup(rows_next(&rows) ? rows_text(&rows, 0) : "");
}

void trend_describe_unknown(Store *store, uint64_t job) {
    g_autofree char *suite = suite_of_point(store, job);
    HashText series = series_id_of_unknown_jobs(suite);
    database_write(store,
                   "UPDATE trend SET series = ?, label = '', complete = NOT partial WHERE job = ?",
                   series.text, job);
}

/* ---- Points ---- */

#define SELECT_POINTS(condition)                                                                   \
    "SELECT job, finished_ms, tests, partial, functions, functions_reached, counters, "            \
    "counters_reached, complete, job NOT IN (SELECT id FROM jobs), commit_id, warning, "           \
    "checked(folders, job, checksum) FROM trend LEFT JOIN trend_lines USING (job) "                \
    "WHERE " condition " ORDER BY finished_ms, job"

static void visit_points(Rows rows, TrendVisitor *visit, void *context) {
    while (rows_next(&rows)) {
        TrendPoint point = {
            .job = (uint64_t)rows_integer(&rows, 0),
            .finished = rows_integer(&rows, 1),
            .tests = (uint32_t)rows_integer(&rows, 2),
            .partial = rows_integer(&rows, 3) != 0,
            .reach = REACH__INIT,
            .complete = rows_integer(&rows, 8) != 0,
            .expired = rows_integer(&rows, 9) != 0,
            .commit = rows_text(&rows, 10),
            .warning = rows_text(&rows, 11),
            .folders = rows_bytes(&rows, 12),
        };
        point.reach.functions = (uint64_t)rows_integer(&rows, 4);
        point.reach.functions_reached = (uint64_t)rows_integer(&rows, 5);
        point.reach.counters = (uint64_t)rows_integer(&rows, 6);
        point.reach.counters_reached = (uint64_t)rows_integer(&rows, 7);
        visit(&point, context);
    }
    rows_close(&rows);
}

void trend_each_of_suite(Store *store, const char *suite, TrendVisitor *visit, void *context) {
    visit_points(database_read(store, SELECT_POINTS("suite = ?"), suite), visit, context);
}

void trend_each_of_series(Store *store, const char *series, TrendVisitor *visit, void *context) {
    visit_points(database_read(store, SELECT_POINTS("series = ?"), series), visit, context);
}

void trend_visit_job(Store *store, uint64_t job, TrendVisitor *visit, void *context) {
    visit_points(database_read(store, SELECT_POINTS("job = ?"), job), visit, context);
}

/* ---- Suites and series ---- */

GStrv trend_suites(Store *store, unsigned count) {
    g_auto(Rows) rows = database_read(
        store, "SELECT suite FROM trend GROUP BY suite ORDER BY max(job) DESC LIMIT ?", count);
    g_autoptr(GStrvBuilder) suites = g_strv_builder_new();
    while (rows_next(&rows))
        g_strv_builder_add(suites, rows_text(&rows, 0));
    return g_strv_builder_end(suites);
}

#define SELECT_SERIES                                                                              \
    "SELECT series, label, suite, variant, variant IS NULL, count(*), max(job) FROM trend "

static void visit_series(Rows rows, SeriesVisitor *visit, void *context) {
    while (rows_next(&rows)) {
        TrendSeries series = {
            .id = rows_text(&rows, 0),
            .label = rows_text(&rows, 1),
            .suite = rows_text(&rows, 2),
            .variant = rows_text(&rows, 3),
            .is_mixed = rows_integer(&rows, 4) != 0,
            .jobs = (uint64_t)rows_integer(&rows, 5),
            .latest_job = (uint64_t)rows_integer(&rows, 6),
        };
        visit(&series, context);
    }
    rows_close(&rows);
}

void trend_each_series(Store *store, unsigned count, SeriesVisitor *visit, void *context) {
    visit_series(database_read(store,
                               SELECT_SERIES
                               "WHERE series IS NOT NULL GROUP BY series ORDER BY count(*) = 1, "
                               "label = '', ifnull(variant, '') != '', max(job) DESC LIMIT ?",
                               count),
                 visit, context);
}

void trend_visit_series(Store *store, const char *id, SeriesVisitor *visit, void *context) {
    visit_series(database_read(store, SELECT_SERIES "WHERE series = ? GROUP BY series", id), visit,
                 context);
}
