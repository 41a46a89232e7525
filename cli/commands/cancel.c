#include "cli/commands/commands.h"
#include "cli/options/options.h"
#include "cli/options/project_file.h"
#include "client/job_names.h"

#include <stdio.h>

static const Usage usage = {
    .arguments = "JOB",
    .summary = "Ends a job. What it has counted so far can still be fetched.",
    .examples = "  covfarm cancel 42 --access client.access\n",
};

ExitCode command_cancel(int argc, char **argv) {
    g_autofree char *access = NULL;
    g_auto(GStrv) words = NULL;
    const GOptionEntry entries[] = {ACCESS_OPTION(&access), WORDS_OPTION(&words),
                                    G_OPTION_ENTRY_NULL};
    g_autoptr(GOptionContext) context = options_new(&usage, entries);
    g_autoptr(GError) error = NULL;
    g_autoptr(Client) client = NULL;
    g_autoptr(JobStatus) status = NULL;
    const char *name;
    uint64_t job;
    if (!project_file_parse(context, SECTION_FARM, argc, argv, &error) ||
        !job_name_parse(words, &name, &error) || !(client = client_new(access, &error)) ||
        !job_name_resolve(client, name, JOB_TO_CANCEL, &job, &error) ||
        !(status = client_call_for_status(client, request_to_cancel(job), &error)))
        return report_error(error, EXIT_USAGE);
    printf("Job %" G_GUINT64_FORMAT " %s.\n", job,
           status->state == JOB_STATE__DONE ? "had already ended" : "is cancelled");
    return EXIT_OK;
}
