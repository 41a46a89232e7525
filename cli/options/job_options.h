/* The options that `run`, `submit` and `exec` share: all that makes a job. */
#pragma once

#include "cli/options/suite_options.h"
#include "client/outputs.h"

typedef struct {
    SuiteOptions *suite;
    GStrv words; /* further paths for the suite */
    Outputs outputs;

    char *filter;
    char *filter_out;
    char *tests_from;
    gboolean allow_empty;
    char *rerun_failed; /* "" if it names no job or summary */
    char *shard;
    char *label;
    char *directory;
    GStrv env;
    double timeout;
    double deadline;
    int retries;
    gboolean strict;

    char *abrupt_exits;
    GStrv modules;
    GStrv exclude_modules;
    GStrv only_sources;
    gboolean audit;
    gboolean raw_files;
    gboolean sparse;
    int indexed_version;
} JobOptions;

/* Sets the defaults. Parsing fills in `options`, which must outlive the context. */
void job_options_add_to(JobOptions *options, GOptionContext *context);
/* For `exec`: no options that name or choose tests, and no timeout. The job's suite is left empty.
 */
void job_options_add_without_suite(JobOptions *options, GOptionContext *context);
void job_options_clear(JobOptions *options);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(JobOptions, job_options_clear)

/* Checks the options, and gives the profile its default name. `inherited` is NULL, or the variables
 * that the job carries beneath those of --env. */
JobSpec *job_options_spec(JobOptions *options, char **inherited, GError **error);

/* Whether --tests-from names no test and --allow-empty makes that a success. It then says so. */
bool job_options_excuse_job(const JobOptions *options, const JobSpec *spec);
