#include "coordinator/store/trend.h"

#include "shared/job/limits.h"
#include "shared/job/spec.h"

void trend_add(Store *store, const JobSpec *spec, const JobStatus *status, Millis now) {
    const Reach *reach = status->reach;
    if (!reach)
        return;
    int64_t partial = !job_outcome_is_complete(status->exit_code) || job_is_narrowed(spec);
    database_write(store, "INSERT INTO trend VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", status->id,
                   status->title, partial, now, status->total, reach->functions,
                   reach->functions_reached, reach->counters, reach->counters_reached);
    database_write(store,
                   "DELETE FROM trend WHERE job IN (SELECT job FROM trend WHERE suite = ? "
                   "AND partial = ? ORDER BY job DESC LIMIT -1 OFFSET ?)",
                   status->title, partial, MAX_TREND_POINTS_OF_SUITE);
    database_write(store,
                   "DELETE FROM trend WHERE job IN "
                   "(SELECT job FROM trend ORDER BY job DESC LIMIT -1 OFFSET ?)",
                   MAX_TREND_POINTS);
}

GStrv trend_suites(Store *store, unsigned count) {
    g_auto(Rows) rows = database_read(
        store, "SELECT suite FROM trend GROUP BY suite ORDER BY max(job) DESC LIMIT ?", count);
    g_autoptr(GStrvBuilder) suites = g_strv_builder_new();
    while (rows_next(&rows))
        g_strv_builder_add(suites, rows_text(&rows, 0));
    return g_strv_builder_end(suites);
}

void trend_each_point(Store *store, const char *suite, TrendVisitor *visit, void *context) {
    g_auto(Rows) rows = database_read(
        store,
        "SELECT job, finished_ms, tests, partial, functions, functions_reached, counters, "
        "counters_reached FROM trend WHERE suite = ? ORDER BY finished_ms, job",
        suite);
    while (rows_next(&rows)) {
        TrendPoint point = {
            .job = (uint64_t)rows_integer(&rows, 0),
            .finished = rows_integer(&rows, 1),
            .tests = (uint32_t)rows_integer(&rows, 2),
            .partial = rows_integer(&rows, 3) != 0,
            .reach = REACH__INIT,
        };
        point.reach.functions = (uint64_t)rows_integer(&rows, 4);
        point.reach.functions_reached = (uint64_t)rows_integer(&rows, 5);
        point.reach.counters = (uint64_t)rows_integer(&rows, 6);
        point.reach.counters_reached = (uint64_t)rows_integer(&rows, 7);
        visit(&point, context);
    }
}
