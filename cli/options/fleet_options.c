#include "cli/options/fleet_options.h"

#include "cli/options/options.h"
#include "shared/job/limits.h"

enum {
    DEFAULT_WORKERS = 16,
    DEFAULT_SLOTS = 4,
    DEFAULT_IDLE_S = 60,
    MOST_WORKERS = 1000,
};

static struct {
    char *kind;
    int workers;
    int slots;
    int idle;
    char *program;
    GStrv options;
} given = {.workers = DEFAULT_WORKERS, .slots = DEFAULT_SLOTS, .idle = DEFAULT_IDLE_S};

GOptionGroup *fleet_options_group(void) {
    const GOptionEntry entries[] = {
        {"fleet", 0, 0, G_OPTION_ARG_STRING, &given.kind, "Start workers there when tests wait",
         "slurm"},
        {"fleet-max", 0, 0, G_OPTION_ARG_INT, &given.workers,
         "At most N workers, running or pending (default: 16)", "N"},
        {"fleet-slots", 0, 0, G_OPTION_ARG_INT, &given.slots,
         "The CPUs to ask for each, and its tests at once (default: 4)", "SLOTS"},
        {"fleet-idle", 0, 0, G_OPTION_ARG_INT, &given.idle,
         "A worker leaves after this long without work (default: 60)", "SECONDS"},
        {"fleet-program", 0, OPTION_PATH, G_OPTION_ARG_FILENAME, &given.program,
         "Where the nodes have covfarm (default: where this one is)", "FILE"},
        {"fleet-option", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &given.options,
         "Pass this to sbatch, as in --fleet-option=--time=120", "OPTION"},
        G_OPTION_ENTRY_NULL,
    };
    return options_group("fleet", "Starting workers:", "Show the options for starting workers",
                         entries, NULL);
}

static bool check(GError **error) {
    if (!g_str_equal(given.kind, "slurm"))
        return fail(error, ERROR_INVALID, "--fleet takes slurm, not '%s'", given.kind);
    for (char **option = given.options; option && *option; option++)
        if (**option != '-') /* sbatch would take it for the script */
            return fail(error, ERROR_INVALID,
                        "--fleet-option takes an option of sbatch with its value, such as "
                        "--partition=short, not '%s'",
                        *option);
    return option_within("--fleet-max", given.workers, 1, MOST_WORKERS, error) &&
           option_within("--fleet-slots", given.slots, 1, MAX_SLOTS, error) &&
           option_within("--fleet-idle", given.idle, 1, LONGEST_OPTION_S, error);
}

bool fleet_options_settings(const FleetSettings **settings, FarmPolicy *policy, GError **error) {
    static FleetSettings chosen;
    *settings = NULL;
    if (!given.kind)
        return (given.workers == DEFAULT_WORKERS && given.slots == DEFAULT_SLOTS &&
                given.idle == DEFAULT_IDLE_S && !given.program && !given.options) ||
               fail(error, ERROR_INVALID, "the --fleet-* options need --fleet slurm");
    if (!check(error))
        return false;
    chosen = (FleetSettings){.most_workers = (unsigned)given.workers,
                             .slots = (unsigned)given.slots,
                             .idle = SECONDS(given.idle),
                             .program = given.program,
                             .options = given.options};
    /* A job that no worker can run must end before they leave, or others would come for ever. */
    policy->patience = MIN(policy->patience, chosen.idle / 2);
    policy->fleet_prefix = FLEET_WORKER_PREFIX;
    *settings = &chosen;
    return true;
}
