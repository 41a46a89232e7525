#include "coordinator/store/lost_workers.h"

void lost_workers_add(Store *store, uint64_t job, const LostWorker *worker) {
    database_write(store,
                   "INSERT INTO lost_workers VALUES (?, ?, ?, ?) ON CONFLICT (job, time_ms, name) "
                   "DO UPDATE SET tests = tests + excluded.tests",
                   job, worker->time, worker->name, worker->tests);
}

void lost_workers_each(Store *store, uint64_t job, LostWorkerVisitor *visit, void *context) {
    g_auto(Rows) rows = database_read(
        store, "SELECT name, time_ms, tests FROM lost_workers WHERE job = ? ORDER BY time_ms", job);
    while (rows_next(&rows)) {
        LostWorker worker = {rows_text(&rows, 0), rows_integer(&rows, 1),
                             (uint32_t)rows_integer(&rows, 2)};
        visit(&worker, context);
    }
}
