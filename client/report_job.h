/* The ways in which `report` is told of a job: its profile, its summary, its number on a farm, or a
 * report that was saved. */
#pragma once

#include "coverage/report/figures.h"
#include "coverage/report/subject.h"

typedef struct {
    Subject *subject; /* NULL for a saved report */
    Figures *figures; /* without files, but for a saved report */
    char *scratch;    /* the folder of a profile that was fetched */
} ReportJob;

void report_job_clear(ReportJob *job);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ReportJob, report_job_clear)

/* `access` is the value of --access, which may be NULL. */
bool report_job_open(ReportJob *job, const char *name, const char *access, GError **error);
