/* The ways in which `report` is told of a job: its profile, its summary, its number on a farm, a
 * report that was saved, or bundles. */
#pragma once

#include "coverage/bundle/bundle.h"
#include "coverage/report/figures.h"
#include "coverage/report/subject.h"

typedef struct {
    char *name;
    Subject *subject; /* NULL unless there is a profile */
    Bundle *bundle;   /* NULL for a saved report, and for a profile until the caller makes it */
    Figures *figures; /* without files, but for a saved report */
    char *loss;       /* why the job is incomplete, if that is known */
    char *scratch;    /* the folder of a profile that was fetched */
} ReportJob;

void report_job_clear(ReportJob *job);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ReportJob, report_job_clear)

/* Several names must all be bundles, whose paths are moved by the scope's remaps. `access` is the
 * value of --access, which may be NULL. */
bool report_job_open(ReportJob *job, const char *const *names, const Scope *scope,
                     const char *access, GError **error);

/* Gives the figures the files and the title of the job's bundle. */
bool report_job_take_totals(ReportJob *job, GError **error);
