#include "cli/commands/commands.h"
#include "cli/commands/conclude.h"
#include "cli/options/options.h"
#include "cli/options/output_options.h"
#include "cli/options/project_file.h"

static const Usage usage = {
    .arguments = "JOB",
    .summary = "Writes a finished job's profile and other outputs, and exits with the job's code.",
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
    uint64_t job;
    if (!project_file_parse(context, SECTION_FARM | SECTION_JOB_OUTPUTS, argc, argv, &error) ||
        !parse_job_id(words, &job, &error))
        return report_error(error, EXIT_USAGE);
    if (!outputs.paths[OUTPUT_PROFILE] &&
        !usual) /* a project that names its own has no use for it */
        outputs.paths[OUTPUT_PROFILE] = g_strdup(DEFAULT_PROFILE);
    g_autoptr(Client) client = outputs_check(&outputs, &error) ? client_new(access, &error) : NULL;
    g_autoptr(JobStatus) status = client ? client_finished_job(client, job, &error) : NULL;
    return status ? conclude_job(client, status, &outputs) : report_error(error, EXIT_USAGE);
}
