#include "cli/commands/commands.h"
#include "cli/commands/conclude.h"
#include "cli/options/options.h"
#include "cli/options/output_options.h"
#include "cli/options/project_file.h"
#include "client/job_names.h"

static const Usage usage = {
    .arguments = "JOB",
    .summary = "Writes a finished job's profile and other outputs, and exits with the job's code.\n"
               "JOB is a number, 'latest', or a label, which stands for its latest complete job.",
    .examples = "  covfarm fetch 42 --access client.access -o nightly.profdata\n"
                "  covfarm fetch 42 --summary nightly.json --junit nightly.xml\n",
};

ExitCode command_fetch(int argc, char **argv) {
    g_autofree char *access = NULL;
    g_auto(GStrv) words = NULL;
    g_autofree char *usual = NULL;
    const GOptionEntry entries[] = {ACCESS_OPTION(&access),
                                    {USUAL_PROFILE_OPTION, 0, OPTION_PATH | G_OPTION_FLAG_HIDDEN,
                                     G_OPTION_ARG_FILENAME, &usual, NULL, "FILE"},
                                    WORDS_OPTION(&words),
                                    G_OPTION_ENTRY_NULL};
    g_auto(Outputs) outputs = {0};
    g_autoptr(GOptionContext) context = options_new(&usage, entries);
    g_option_context_add_group(context, output_options_group(&outputs));
    g_autoptr(GError) error = NULL;
    const char *name;
    if (!project_file_parse(context, SECTION_FARM | SECTION_JOB_OUTPUTS, argc, argv, &error) ||
        !job_name_parse(words, &name, &error))
        return report_error(error, EXIT_USAGE);
    if (!outputs.paths[OUTPUT_PROFILE] &&
        !usual) /* a project that names its own has no use for it */
        outputs.paths[OUTPUT_PROFILE] = g_strdup(DEFAULT_PROFILE);
    g_autoptr(Client) client = outputs_check(&outputs, &error) ? client_new(access, &error) : NULL;
    uint64_t job;
    g_autoptr(JobStatus) status =
        client && job_name_resolve(client, name, JOB_TO_READ, &job, &error)
            ? client_finished_job(client, job, &error)
            : NULL;
    return status ? conclude_job(client, status, &outputs) : report_error(error, EXIT_USAGE);
}
