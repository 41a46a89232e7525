#include "coordinator/core/job_closing.h"

enum {
    REASONS_SHOWN = 3
};

char *job_waiting_for(const Farm *farm, const Assignment *assignment) {
    if (assignment->job->record.closed || health_fit_workers(assignment->health) > 0)
        return NULL;
    if (farm->workers->len == 0)
        return g_strjoin(": ", "no worker is connected", farm->absence, NULL);

    GString *text = g_string_new("no worker can run this job");
    g_autoptr(GHashTable) shown = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < farm->workers->len && g_hash_table_size(shown) < REASONS_SHOWN; i++) {
        const Worker *worker = farm->workers->pdata[i];
        const char *reason = health_unfit_reason(assignment->health, worker->id);
        if (reason && g_hash_table_add(shown, (char *)reason))
            g_string_append_printf(text, "\n  %s: %s", worker->poll->name, reason);
    }
    return g_string_free(text, FALSE);
}

static void close_if_overdue_or_unservable(Farm *farm, Assignment *assignment) {
    const Job *job = assignment->job;
    health_census(assignment->health);
    bool unservable = health_is_hopeless(assignment->health) && assignment->leases.length == 0;
    assignment->unservable_since =
        unservable ? MIN(assignment->unservable_since, farm->now) : NEVER;

    uint64_t deadline_ms = job->record.spec->deadline_ms;
    if (deadline_ms && farm->now - job->record.submitted >= (Millis)MIN(deadline_ms, NEVER)) {
        g_autofree char *deadline = format_duration((Millis)deadline_ms);
        g_autofree char *waiting_for = job_waiting_for(farm, assignment);
        farm_close_job_early(farm, assignment, JOB_INCOMPLETE, "the deadline of %s passed%s%s",
                             deadline, waiting_for ? ", and " : "", waiting_for ? waiting_for : "");
    } else if (unservable && farm->now - assignment->unservable_since >= farm->policy->patience) {
        g_autofree char *reasons = job_waiting_for(farm, assignment);
        farm_close_job_early(farm, assignment, job->tests ? JOB_INCOMPLETE : JOB_REFUSED, "%s",
                             reasons);
    }
}

void close_jobs_that_are_over(Farm *farm) {
    for (guint i = 0; i < farm->assignments->len; i++) {
        Assignment *assignment = farm->assignments->pdata[i];
        farm_close_job_if_complete(farm, assignment);
        if (!assignment->job->record.closed)
            close_if_overdue_or_unservable(farm, assignment);
    }
}
