#include "coordinator/store/backup.h"

#include "cli/commands/commands.h"
#include "cli/options/options.h"

#include <stdio.h>
#include <sys/stat.h>

static const Usage backup_usage = {
    .arguments = "FILE",
    .summary =
        "Writes a coordinator's jobs, their files and its credentials into one file. It is safe\n"
        "while the coordinator runs. Run it on that machine, as the coordinator's user.",
    .examples = "  covfarm backup --state /var/lib/covfarm farm.backup\n",
};

static const Usage restore_usage = {
    .arguments = "FILE",
    .summary = "Fills a new or empty state folder from a file that 'covfarm backup' wrote.",
    .examples = "  covfarm restore --state /var/lib/covfarm farm.backup\n",
};

static bool parse(const Usage *usage, int argc, char **argv, char **state, GStrv *files,
                  GError **error) {
    const GOptionEntry entries[] = {
        {"state", 0, OPTION_PATH, G_OPTION_ARG_FILENAME, state, "The coordinator's state folder",
         "DIR"},
        WORDS_OPTION(files),
        G_OPTION_ENTRY_NULL,
    };
    g_autoptr(GOptionContext) context = options_new(usage, entries);
    umask(077); /* both hold the farm's keys */
    if (!options_parse(context, argc, argv, error))
        return false;
    if (*state && *files && !(*files)[1])
        return true;
    fail(error, ERROR_INVALID, "give --state DIR and one FILE; see '%s --help'", g_get_prgname());
    return false;
}

ExitCode command_backup(int argc, char **argv) {
    g_autofree char *state = NULL;
    g_auto(GStrv) files = NULL;
    g_autoptr(GError) error = NULL;
    unsigned jobs;
    if (!parse(&backup_usage, argc, argv, &state, &files, &error) ||
        !backup_write(state, files[0], &jobs, &error))
        return report_error(error, EXIT_USAGE);
    fprintf(stderr, "Wrote %u job%s to %s. It holds the farm's keys: keep it secret.\n", jobs,
            jobs == 1 ? "" : "s", files[0]);
    return EXIT_OK;
}

ExitCode command_restore(int argc, char **argv) {
    g_autofree char *state = NULL;
    g_auto(GStrv) files = NULL;
    g_autoptr(GError) error = NULL;
    unsigned jobs;
    if (!parse(&restore_usage, argc, argv, &state, &files, &error) ||
        !backup_restore(files[0], state, &jobs, &error))
        return report_error(error, EXIT_USAGE);
    fprintf(stderr, "Restored %u job%s into %s.\n", jobs, jobs == 1 ? "" : "s", state);
    return EXIT_OK;
}
