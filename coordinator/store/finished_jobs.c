#include "coordinator/store/finished_jobs.h"

bool finished_jobs_before(Store *store, uint64_t before, const JobFilter *filter, unsigned count,
                          FarmStatus *into) {
    g_auto(Rows) rows = database_read(
        store, "SELECT id FROM jobs WHERE finished_ms IS NOT NULL AND id < ? ORDER BY id DESC",
        before);
    while (rows_next(&rows)) {
        g_autoptr(JobStatus) job = store_finished_job(store, (uint64_t)rows_integer(&rows, 0));
        if (!job || !job_filter_fits(filter, job))
            continue;
        if (count-- == 0)
            return true;
        MESSAGE_APPEND(into, jobs, g_steal_pointer(&job));
    }
    return false;
}
