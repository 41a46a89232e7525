#include "cli/commands/commands.h"
#include "cli/options/fleet_options.h"
#include "cli/options/options.h"
#include "coordinator/server.h"
#include "coordinator/store/state_folder.h"
#include "shared/base/log.h"
#include "shared/os/process.h"

enum {
    DEFAULT_LEASE_S = 30,
    DEFAULT_PATIENCE_S = 120,
    DEFAULT_KEEP_JOBS = 200,
    DEFAULT_KEEP_DAYS = 90,
    DEFAULT_TREE_STORE_GB = 50,
    SHORTEST_LEASE_MS = 1000,
    LONGEST_LEASE_MS = 3600 * 1000,
};

static const Usage usage = {
    .summary = "Serves a farm: takes jobs, shards them over the workers that join, and keeps the\n"
               "results. Its first start writes DIR/worker.access and DIR/client.access.",
    .examples = "  covfarm coordinator --state /var/lib/covfarm --listen :7411\n"
                "  covfarm coordinator --state farm --listen :7411 --advertise farm.example.com\n",
};

typedef struct {
    char *state;
    char *listen;
    char *advertise;
    char *http;
    char *single_job_url;
    double lease;
    double patience;
    int keep_jobs;
    int keep_days;
    double tree_store;
    gboolean no_sources;
    gboolean quiet;
} Arguments;

static void arguments_clear(Arguments *arguments) {
    g_free(arguments->state);
    g_free(arguments->listen);
    g_free(arguments->advertise);
    g_free(arguments->http);
    g_free(arguments->single_job_url);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Arguments, arguments_clear)

static bool parse(Arguments *arguments, int argc, char **argv, GError **error) {
    const GOptionEntry entries[] = {
        {"state", 0, OPTION_PATH, G_OPTION_ARG_FILENAME, &arguments->state,
         "The folder for jobs, results and credentials, on a local disk", "DIR"},
        {"listen", 0, 0, G_OPTION_ARG_STRING, &arguments->listen,
         "Where workers and clients connect, over TLS", "HOST:PORT"},
        {"advertise", 0, 0, G_OPTION_ARG_STRING, &arguments->advertise,
         "The address to put in access files (default: from --listen)", "HOST[:PORT]"},
        {"http", 0, 0, G_OPTION_ARG_STRING, &arguments->http,
         "Serve the dashboard, metrics and a JSON API, behind DIR/http.token", "HOST:PORT"},
        {"lease", 0, 0, G_OPTION_ARG_DOUBLE, &arguments->lease,
         "How long a silent worker keeps its tests (default: 30)", "SECONDS"},
        {"patience", 0, 0, G_OPTION_ARG_DOUBLE, &arguments->patience,
         "End a job that no connected worker can run after this (default: 120)", "SECONDS"},
        {"keep-jobs", 0, 0, G_OPTION_ARG_INT, &arguments->keep_jobs,
         "Keep at most N finished jobs (default: 200)", "N"},
        {"keep-days", 0, 0, G_OPTION_ARG_INT, &arguments->keep_days,
         "Keep a finished job at most N days (default: 90)", "N"},
        {"tree-store", 0, 0, G_OPTION_ARG_DOUBLE, &arguments->tree_store,
         "Keep at most this much of shipped trees, compressed (default: 50)", "GB"},
        {"no-sources", 0, 0, G_OPTION_ARG_NONE, &arguments->no_sources,
         "Keep only the hashes of the sources in every job's bundle", NULL},
        {"quiet", 'q', 0, G_OPTION_ARG_NONE, &arguments->quiet, "Write no log", NULL},
        {"single-job", 0, G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_FILENAME, &arguments->single_job_url,
         NULL, NULL},
        G_OPTION_ENTRY_NULL,
    };
    g_autoptr(GOptionContext) context = options_new(&usage, entries);
    g_option_context_add_group(context, fleet_options_group());
    if (!options_parse(context, argc, argv, error))
        return false;
    if (!arguments->state || (!arguments->listen && !arguments->single_job_url))
        return fail(error, ERROR_INVALID,
                    "give --state DIR and --listen HOST:PORT; see '%s --help'", g_get_prgname());
    return option_within("--keep-jobs", arguments->keep_jobs, 1, G_MAXINT, error) &&
           option_within("--keep-days", arguments->keep_days, 1, G_MAXINT16, error);
}

static bool choose_policy(const Arguments *arguments, FarmPolicy *policy, GError **error) {
    if (!option_seconds("--lease", arguments->lease, &policy->lease, error) ||
        !option_seconds("--patience", arguments->patience, &policy->patience, error))
        return false;
    if (policy->lease < SHORTEST_LEASE_MS || policy->lease > LONGEST_LEASE_MS)
        return fail(error, ERROR_INVALID, "--lease takes from 1 to 3600 seconds");
    policy->single_job = arguments->single_job_url != NULL;
    policy->keeps_bundles = !policy->single_job;
    policy->no_sources = arguments->no_sources;
    /* The workers of one machine are all alike, and no other will come. */
    policy->second_opinions = arguments->listen != NULL;
    if (!arguments->listen)
        policy->patience = 0;
    return true;
}

/* The state of a `covfarm run` goes with it, but its test times should order the next one. */
static char *history_path(const Arguments *arguments) {
    if (!arguments->single_job_url)
        return g_build_filename(arguments->state, TIMES_FILE, NULL);
    g_autofree char *folder = g_build_filename(g_get_user_state_dir(), "covfarm", NULL);
    return g_mkdir_with_parents(folder, 0700) == 0 ? g_build_filename(folder, TIMES_FILE, NULL)
                                                   : NULL;
}

ExitCode command_coordinator(int argc, char **argv) {
    g_auto(Arguments) arguments = {.lease = DEFAULT_LEASE_S,
                                   .patience = DEFAULT_PATIENCE_S,
                                   .keep_jobs = DEFAULT_KEEP_JOBS,
                                   .keep_days = DEFAULT_KEEP_DAYS,
                                   .tree_store = DEFAULT_TREE_STORE_GB};
    FarmPolicy policy = {0};
    uint64_t tree_limit;
    const FleetSettings *fleet;
    g_autoptr(GError) error = NULL;
    if (!parse(&arguments, argc, argv, &error) || !choose_policy(&arguments, &policy, &error) ||
        !option_gigabytes("--tree-store", arguments.tree_store, &tree_limit, &error) ||
        !fleet_options_settings(&fleet, &policy, &error))
        return report_error(error, EXIT_USAGE);
    if (arguments.quiet)
        log_set_level(LOG_LEVEL_SILENT);
    process_restore_name();
    process_raise_file_limit();
    g_autofree char *history = history_path(&arguments);
    /* Threads that are still at work may read these until the process has ended. */
    static ServerSettings settings;
    settings = (ServerSettings){
        .state = g_steal_pointer(&arguments.state),
        .history = history,
        .listen = arguments.listen,
        .advertise = arguments.advertise,
        .http = arguments.http,
        .local_url = arguments.single_job_url,
        .policy = policy,
        .fleet = fleet,
        .keep_jobs = (unsigned)arguments.keep_jobs,
        .keep_days = (unsigned)arguments.keep_days,
        .tree_limit = tree_limit,
    };
    return server_run(&settings, &error) ? EXIT_OK : report_error(error, EXIT_USAGE);
}
