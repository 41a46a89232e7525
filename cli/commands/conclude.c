#include "cli/commands/conclude.h"

#include "cli/print/closing.h"
#include "cli/print/progress.h"
#include "cli/print/reuse_lines.h"
#include "client/checkout.h"
#include "client/download.h"
#include "client/local_builds.h"
#include "client/write_outputs.h"
#include "shared/os/stop.h"

/* A job under --explain has run nothing, so it must replace none of the user's files. */
static ExitCode conclude_explanation(const Download *job) {
    g_autoptr(GError) error = NULL;
    json_auto_t *summary = download_summary(job, &error);
    if (!summary)
        return report_error(error, EXIT_INCOMPLETE);
    closing_print_problems(summary);
    reuse_lines_explain(summary);
    return (ExitCode)job->status->exit_code;
}

ExitCode conclude_job(Client *client, const JobStatus *status, Outputs *outputs) {
    if (status->only_explains)
        return conclude_explanation(&(Download){client, status, outputs->local_state});
    g_autoptr(GError) error = NULL;
    json_auto_t *summary = outputs_write(outputs, client, status, &error);
    if (!summary)
        return report_error(error, EXIT_INCOMPLETE);
    closing_print(summary, outputs);
    return (ExitCode)status->exit_code;
}

static void hear_stop(void *client) {
    client_abort(client, ERROR_FAILED, "interrupted");
}

ExitCode wait_and_conclude_job(Client *client, uint64_t job, Outputs *outputs) {
    stop_on_signals(hear_stop, client);
    g_autoptr(GError) error = NULL;
    g_autoptr(JobStatus) status = progress_follow(client, job, &error);
    if (status)
        return conclude_job(client, status, outputs);
    ExitCode code = report_error(error, EXIT_UNREACHABLE);
    g_autofree char *profile = g_shell_quote(
        outputs->paths[OUTPUT_PROFILE] ? outputs->paths[OUTPUT_PROFILE] : DEFAULT_PROFILE);
    if (code != EXIT_USAGE)
        g_printerr("The job goes on. Pick it up with: covfarm wait %" G_GUINT64_FORMAT " -o %s\n"
                   "Or end it with: covfarm cancel %" G_GUINT64_FORMAT "\n",
                   job, profile, job);
    return code;
}

ExitCode run_and_conclude_job(const LocalFarmSettings *settings, JobSpec *spec, Outputs *outputs,
                              const bool *command_interrupted) {
    checkout_describe(spec, *spec->label || spec->output->bundle);
    if (spec->output->bundle)
        local_builds_suggest(spec);
    g_autoptr(GError) error = NULL;
    g_autoptr(LocalFarm) farm = local_farm_start(settings, &error);
    if (!farm)
        return report_error(error, EXIT_USAGE);
    Client *client = local_farm_client(farm);
    g_autoptr(JobStatus) submitted =
        client_call_for_status(client, request_to_submit(spec), &error);
    g_autoptr(JobStatus) done = NULL;
    if (submitted)
        done = command_interrupted ? progress_follow_quietly(client, submitted->id, &error)
                                   : progress_follow(client, submitted->id, &error);
    if (!done)
        return report_error(error, EXIT_INCOMPLETE);
    outputs->local_state = local_farm_state(farm);
    outputs->interrupted =
        local_farm_was_interrupted(farm) || (command_interrupted && *command_interrupted);
    return conclude_job(client, done, outputs);
}
