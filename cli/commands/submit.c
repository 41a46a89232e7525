#include "cli/commands/commands.h"
#include "cli/commands/conclude.h"
#include "cli/options/job_options.h"
#include "cli/options/options.h"
#include "cli/options/project_file.h"
#include "cli/options/rerun.h"
#include "cli/options/reuse_options.h"
#include "cli/options/ship_options.h"
#include "client/checkout.h"

#include <stdio.h>

static const Usage usage = {
    .arguments = "SUITE",
    .summary = "Runs a suite on a farm, and writes one profile. The job goes on if this command\n"
               "ends. Tests get the workers' environment, and the variables that --env names.\n"
               "Without --ship or --shared-fs, the suite's source and build roots are sent.",
    .examples = "  covfarm submit --access client.access --lit build/test/MC\n"
                "  covfarm submit --commands tests.txt --ship . --ship-exclude '*.log'\n"
                "  covfarm submit --access client.access --shared-fs --lit build/test \\\n"
                "      --lit-program build/bin/llvm-lit -o nightly.profdata\n"
                "  job=$(covfarm submit --shared-fs --commands tests.txt --detach)\n",
};

ExitCode command_submit(int argc, char **argv) {
    g_autofree char *access = NULL;
    g_autofree char *owner = NULL;
    gboolean detach = FALSE;
    gboolean no_sources = FALSE;
    int priority = 0;
    const GOptionEntry entries[] = {
        ACCESS_OPTION(&access),
        {"detach", 0, 0, G_OPTION_ARG_NONE, &detach, "Print the job's number, and do not wait",
         NULL},
        {"priority", 0, 0, G_OPTION_ARG_INT, &priority, "Higher goes first (default: 0)", "N"},
        {"owner", 0, 0, G_OPTION_ARG_STRING, &owner,
         "Whose share of the farm it uses (default: your user name)", "NAME"},
        {"no-sources", 0, 0, G_OPTION_ARG_NONE, &no_sources,
         "Keep only the hashes of the sources in the farm's bundle", NULL},
        G_OPTION_ENTRY_NULL,
    };
    g_auto(JobOptions) options = {0};
    g_auto(ReuseOptions) reuse = {0};
    g_auto(ShipOptions) shipping = {0};
    g_autoptr(GOptionContext) context = options_new(&usage, entries);
    job_options_add_to(&options, context);
    g_option_context_add_group(context, reuse_options_group(&reuse));
    g_option_context_add_group(context, ship_options_group(&shipping));
    g_autoptr(GError) error = NULL;
    g_autoptr(JobSpec) spec = NULL;
    if (!project_file_parse(context, SECTION_FARM | SECTION_JOB | SECTION_SUBMIT, argc, argv,
                            &error) ||
        !(spec = job_options_spec(&options, NULL, &error)) ||
        !ship_options_check(&shipping, &error) ||
        !(detach ? outputs_claim : outputs_check)(&options.outputs, &error))
        return report_error(error, EXIT_USAGE);
    if (job_options_excuse_job(&options, spec))
        return EXIT_OK;
    checkout_describe(spec, true);
    spec->output->no_sources = no_sources;
    spec->priority = priority;
    output_request(spec->output, OUTPUT_JUNIT); /* for whoever fetches it later */
    if (owner) {
        g_free(spec->owner);
        spec->owner = g_steal_pointer(&owner);
    }

    g_autoptr(Client) client = client_new(access, &error);
    if (!client || !rerun_narrow(&options, client, spec, &error) ||
        !reuse_options_apply(&reuse, &options.outputs, client, spec, &error) ||
        !ship(&shipping, &options.outputs, client, spec, &error))
        return report_error(error, EXIT_USAGE);
    g_autoptr(JobStatus) status = client_call_for_status(client, request_to_submit(spec), &error);
    if (!status)
        return report_error(error, EXIT_USAGE);
    if (detach) {
        printf("%" G_GUINT64_FORMAT "\n", status->id);
        return EXIT_OK;
    }
    g_printerr("covfarm: submitted as job %" G_GUINT64_FORMAT "\n", status->id);
    return wait_and_conclude_job(client, status->id, &options.outputs);
}
