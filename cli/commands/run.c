#include "cli/commands/commands.h"
#include "cli/commands/conclude.h"
#include "cli/options/job_options.h"
#include "cli/options/options.h"
#include "cli/options/project_file.h"
#include "cli/options/rerun.h"
#include "cli/options/reuse_options.h"
#include "client/claims.h"
#include "client/local_builds.h"
#include "client/local_farm.h"
#include "shared/job/limits.h"
#include "shared/os/files.h"

enum {
    MOST_LOCAL_WORKERS = 256
};

static const Usage usage = {
    .arguments = "SUITE",
    .summary =
        "Runs a suite on this machine, with a coordinator and workers of its own, and writes\n"
        "one profile. Tests get your whole environment.",
    .examples =
        "  covfarm run --lit build/test/MC --lit-program build/bin/llvm-lit -o mc.profdata\n"
        "  covfarm run --commands tests.txt -j 8 --timeout 60 --junit results.xml\n"
        "  covfarm run --ctest build --exclude-module '*/helper' --summary summary.json\n"
        "  covfarm run --lit build/test --workers 0 --listen :7411 --access-out job.access\n",
};

static bool check_settings(const LocalFarmSettings *settings, GError **error) {
    if (!settings->listen != !settings->access_out)
        return fail(error, ERROR_INVALID, "--listen and --access-out go together");
    if (settings->advertise && !settings->listen)
        return fail(error, ERROR_INVALID, "--advertise needs --listen");
    return option_within("--workers", settings->workers, settings->listen ? 0 : 1,
                         MOST_LOCAL_WORKERS, error) &&
           option_within("-j", settings->slots, 0, MAX_SLOTS, error) &&
           option_folder("--spool", settings->spool, error) &&
           claim_output(settings->access_out, error) &&
           (!settings->access_out || check_writable(settings->access_out, error));
}

ExitCode command_run(int argc, char **argv) {
    g_autofree char *spool = NULL;
    g_autofree char *listen = NULL;
    g_autofree char *advertise = NULL;
    g_autofree char *access_out = NULL;
    gboolean verbose = FALSE;
    LocalFarmSettings settings = {.workers = 1};
    const GOptionEntry entries[] = {
        {"workers", 0, 0, G_OPTION_ARG_INT, &settings.workers,
         "Start N worker processes (default: 1)", "N"},
        {"slots", 'j', 0, G_OPTION_ARG_INT, &settings.slots,
         "Tests at once in each worker (default: the CPUs, shared out)", "SLOTS"},
        {"spool", 0, OPTION_PATH, G_OPTION_ARG_FILENAME, &spool,
         "Where tests leave their counters (default: a tmpfs)", "DIR"},
        {"listen", 0, 0, G_OPTION_ARG_STRING, &listen, "Let other machines' workers join this job",
         "HOST:PORT"},
        {"access-out", 0, OPTION_PATH, G_OPTION_ARG_FILENAME, &access_out,
         "Write the access file for those workers", "FILE"},
        {"advertise", 0, 0, G_OPTION_ARG_STRING, &advertise,
         "The address at which they reach this machine", "HOST[:PORT]"},
        {"verbose", 'v', 0, G_OPTION_ARG_NONE, &verbose,
         "Show the coordinator's and the workers' logs", NULL},
        G_OPTION_ENTRY_NULL,
    };
    g_auto(JobOptions) options = {0};
    g_auto(ReuseOptions) reuse = {0};
    g_autoptr(GOptionContext) context = options_new(&usage, entries);
    job_options_add_to(&options, context);
    g_option_context_add_group(context, reuse_options_group(&reuse));
    g_autoptr(GError) error = NULL;
    if (!project_file_parse(context, SECTION_JOB | SECTION_RUN, argc, argv, &error))
        return report_error(error, EXIT_USAGE);
    settings.spool = spool;
    settings.listen = listen;
    settings.advertise = advertise;
    settings.access_out = access_out;
    settings.verbose = verbose;

    g_auto(GStrv) environment = g_get_environ();
    g_autoptr(JobSpec) spec = job_options_spec(&options, environment, &error);
    if (!spec || !check_settings(&settings, &error) ||
        !rerun_narrow(&options, NULL, spec, &error) ||
        !reuse_options_apply(&reuse, &options.outputs, NULL, spec, &error) ||
        (settings.workers > 0 && !option_folder("--directory", options.directory, &error)) ||
        (settings.workers > 0 && !suite_spec_check(spec->suite, &error)) ||
        !outputs_check(&options.outputs, &error))
        return report_error(error, EXIT_USAGE);
    if (job_options_excuse_job(&options, spec))
        return EXIT_OK;
    if (settings.listen)
        local_builds_add(spec);
    return run_and_conclude_job(&settings, spec, &options.outputs, NULL);
}
