/* The ways in which `report` is told of a job: its profile, its summary, its name on a farm, a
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

typedef struct {
    const Scope *scope;  /* its remaps move the paths of bundles */
    const char *access;  /* the value of --access, which may be NULL */
    bool needs_profile;  /* so a farm's bundle will not do */
    bool names_binaries; /* so a profile's record need not */
} JobLookup;

/* Several names must all be bundles, or jobs that have one on the farm. */
bool report_job_open(ReportJob *job, const char *const *names, const JobLookup *lookup,
                     GError **error);

/* Gives the figures the files and the title of the job's bundle. */
bool report_job_take_totals(ReportJob *job, GError **error);
