
#include "cli/commands/commands.h"
#include "cli/commands/conclude.h"
#include "cli/options/options.h"
#include "cli/options/output_options.h"
#include "cli/options/project_file.h"
#include "client/job_names.h"

static const Usage usage = {
    .arguments = "[JOB]",
    .summary =
        "Shows a job's progress until it is done, writes the outputs that you name, and exits\n"
        "with the job's code. Stopping it does not stop the job. The default is your latest job.",
    .examples = "  covfarm wait 42 --access client.access\n"
                "  covfarm wait 42 -o nightly.profdata --summary nightly.json\n",
};

ExitCode command_wait(int argc, char **argv) {
    g_autofree char *access = NULL;
    g_auto(GStrv) words = NULL;
    const GOptionEntry entries[] = {ACCESS_OPTION(&access), WORDS_OPTION(&words),
                                    G_OPTION_ENTRY_NULL};
    g_auto(Outputs) outputs = {0};
    g_autoptr(GOptionContext) context = options_new(&usage, entries);
    g_option_context_add_group(context, output_options_group(&outputs));
    g_autoptr(GError) error = NULL;
    g_autoptr(Client) client = NULL;
    const char *name = NULL;
    uint64_t job;
    if (!project_file_parse(context, SECTION_FARM | SECTION_JOB_OUTPUTS, argc, argv, &error) ||
        (words && !job_name_parse(words, &name, &error)) || !outputs_check(&outputs, &error) ||
        !(client = client_new(access, &error)) ||
        !(name ? job_name_resolve(client, name, JOB_TO_WATCH, &job, &error)
               : client_latest_job(client, g_get_user_name(), NULL, &job, &error)))
        return report_error(error, EXIT_USAGE);
    return wait_and_conclude_job(client, job, &outputs);
}
