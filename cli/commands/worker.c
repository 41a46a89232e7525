#include "worker/worker.h"
#include "cli/commands/commands.h"
#include "cli/options/options.h"
#include "client/client.h"
#include "shared/base/log.h"
#include "shared/job/limits.h"
#include "shared/os/cpus.h"
#include "shared/os/process.h"

#include <unistd.h>

enum {
    DEFAULT_CACHE_GB = 50
};

static const Usage usage = {
    .summary =
        "Joins a farm and runs the tests that it is given, as this user. On SIGTERM or SIGINT\n"
        "it sends what is finished, gives back the rest, and exits within 5 s.",
    .examples = "  covfarm worker --access worker.access\n"
                "  covfarm worker --access worker.access -j 16 --idle-exit 60 --spool /scratch\n",
};

static ExitCode work(const WorkerSettings *settings) {
    static const ExitCode codes[] = {
        [WORKER_DONE] = EXIT_OK,
        [WORKER_LEFT_WORK] = EXIT_WORK_REMAINS,
        [WORKER_TURNED_AWAY] = EXIT_UNREACHABLE,
    };
    g_autoptr(GError) error = NULL;
    WorkerEnd end = worker_run(settings, &error);
    if (end == WORKER_HURRIED)
        _exit(EXIT_WORK_REMAINS);
    ExitCode code = codes[end];
    if (!error)
        log_info("worker-stopped", "exit", LOG_NUMBER(code));
    else if (log_is_silent())
        report_error(error, code);
    else
        log_warning("worker-stopped", "exit", LOG_NUMBER(code), "cause", error->message);
    return code;
}

ExitCode command_worker(int argc, char **argv) {
    g_autofree char *access_path = NULL;
    g_autofree char *name = NULL;
    g_autofree char *spool = NULL;
    g_autofree char *cache = NULL;
    g_autofree char *handover = NULL;
    double cache_size = DEFAULT_CACHE_GB;
    int slots = (int)MIN(usable_cpus(), MAX_SLOTS);
    double idle_exit = LONGEST_OPTION_S;
    gboolean quiet = FALSE;
    gboolean lifeline = FALSE;
    const GOptionEntry entries[] = {
        ACCESS_OPTION(&access_path),
        {"slots", 'j', 0, G_OPTION_ARG_INT, &slots,
         "Tests at once (default: the CPUs that it may use)", "SLOTS"},
        {"idle-exit", 0, 0, G_OPTION_ARG_DOUBLE, &idle_exit, "Leave after this long without work",
         "SECONDS"},
        {"spool", 0, OPTION_PATH, G_OPTION_ARG_FILENAME, &spool,
         "Where tests leave their counters (default: a tmpfs)", "DIR"},
        {"cache", 0, OPTION_PATH, G_OPTION_ARG_FILENAME, &cache,
         "Where shipped trees are kept (default: ~/.cache/covfarm)", "DIR"},
        {"cache-size", 0, 0, G_OPTION_ARG_DOUBLE, &cache_size,
         "Keep at most this much of them (default: 50)", "GB"},
        {"name", 0, 0, G_OPTION_ARG_STRING, &name, "Its name in logs (default: HOST:PID)", "NAME"},
        {"quiet", 'q', 0, G_OPTION_ARG_NONE, &quiet, "Write no log", NULL},
        {"lifeline", 0, G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_NONE, &lifeline, NULL, NULL},
        {"handover", 0, G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_FILENAME, &handover, NULL, NULL},
        G_OPTION_ENTRY_NULL,
    };
    g_autoptr(GOptionContext) context = options_new(&usage, entries);
    g_autoptr(GError) error = NULL;
    g_autoptr(Access) access = NULL;
    Millis idle;
    uint64_t cache_limit;
    if (!options_parse(context, argc, argv, &error) ||
        !option_within("-j", slots, 1, MAX_SLOTS, &error) ||
        !option_seconds("--idle-exit", idle_exit, &idle, &error) ||
        !option_folder("--spool", spool, &error) ||
        !option_gigabytes("--cache-size", cache_size, &cache_limit, &error) ||
        !(access = access_from_option(access_path, &error)))
        return report_error(error, EXIT_USAGE);

    g_unsetenv("COVFARM_ACCESS"); /* tests inherit the rest */
    if (quiet)
        log_set_level(LOG_LEVEL_SILENT);
    process_restore_name();
    if (!name)
        name = g_strdup_printf("%s:%d", g_get_host_name(), getpid());
    g_autofree char *spool_parent = spool ? g_canonicalize_filename(spool, NULL) : NULL;
    /* Threads that are still at work may read it until the process has ended. */
    static TreeCache trees;
    trees = (TreeCache){cache ? g_canonicalize_filename(cache, NULL)
                              : g_build_filename(g_get_user_cache_dir(), "covfarm", NULL),
                        cache_limit};
    Link *link = link_new(access, &error);
    if (!link)
        return report_error(error, EXIT_USAGE);
    return work(&(WorkerSettings){
        .link = link,
        .url = access->url,
        .name = name,
        .slots = (uint32_t)slots,
        .idle_exit = idle < SECONDS(LONGEST_OPTION_S) ? idle : NEVER,
        .spool = spool_parent,
        .cache = &trees,
        .handover = handover,
        .lifeline = lifeline,
    });
}
