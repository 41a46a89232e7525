#include "cli/options/rerun.h"

#include "client/claims.h"
#include "client/download.h"
#include "client/job_names.h"
#include "shared/base/json.h"
#include "shared/job/summary_keys.h"
#include "shared/os/files.h"

/* The new job's summary may take its place, and no other output. */
static json_t *read_summary(const char *path, const Outputs *outputs, GError **error) {
    if (!is_same_file(path, outputs->paths[OUTPUT_SUMMARY]) &&
        !claim_input(path, "the earlier job's summary", error))
        return NULL;
    g_autoptr(GString) text = read_text(path, error);
    if (!text) {
        g_prefix_error(error, "--rerun-failed: ");
        return NULL;
    }
    json_error_t cause;
    json_t *summary = json_loads(text->str, 0, &cause);
    if (!summary)
        fail(error, ERROR_INVALID, "--rerun-failed: cannot read the summary %s: %s", path,
             cause.text);
    return summary;
}

static json_t *earlier_summary(const JobOptions *options, Client *client, const JobSpec *spec,
                               GError **error) {
    const char *source = options->rerun_failed;
    uint64_t job = 0;
    if (*source && !(client && names_a_job(source)))
        return read_summary(source, &options->outputs, error);
    if (!client && options->outputs.paths[OUTPUT_SUMMARY])
        return read_summary(options->outputs.paths[OUTPUT_SUMMARY], &options->outputs, error);
    if (!client) {
        fail(error, ERROR_INVALID, "--rerun-failed needs the file that an earlier --summary wrote");
        return NULL;
    }
    if (!(*source ? job_name_resolve(client, source, JOB_TO_READ, &job, error)
                  : client_latest_job(client, spec->owner, spec, &job, error)))
        return NULL;
    g_autoptr(JobStatus) status = client_finished_job(client, job, error);
    return status ? download_summary(&(Download){client, status, NULL}, error) : NULL;
}

bool rerun_narrow(const JobOptions *options, Client *client, JobSpec *spec, GError **error) {
    if (!options->rerun_failed)
        return true;
    if (options->tests_from || options->shard)
        return fail(error, ERROR_INVALID,
                    "--rerun-failed goes with neither --tests-from nor --shard");
    json_auto_t *summary = earlier_summary(options, client, spec, error);
    if (!summary)
        return false;
    const json_t *failed = json_object_get(summary, SUMMARY_FAILED_TESTS);
    if (!json_is_array(failed))
        return fail(error, ERROR_INVALID, "--rerun-failed: that file is not a job's summary");
    spec->selection->by_name = true;
    for (size_t i = 0; i < json_array_size(failed); i++)
        if (json_is_string(json_array_get(failed, i)))
            MESSAGE_APPEND(spec->selection, names,
                           g_strdup(json_string_value(json_array_get(failed, i))));
    spec->selection->rerun = true;
    return spec->selection->n_names > 0 ||
           fail(error, ERROR_INVALID, "--rerun-failed: no test failed in the earlier job of %s",
                json_text_at(summary, SUMMARY_SUITE));
}
