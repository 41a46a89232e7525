#include "cli/commands/commands.h"
#include "cli/commands/conclude.h"
#include "cli/options/job_options.h"
#include "cli/options/options.h"
#include "cli/options/project_file.h"
#include "worker/executor/foreground.h"

#include <string.h>
#include <sys/wait.h>

static const Usage usage = {
    .arguments = "-- COMMAND [ARGUMENT...]",
    .summary =
        "Runs any test runner in the foreground, and writes one profile of all the instrumented\n"
        "programs that it runs, those that it builds included. The command keeps your terminal,\n"
        "input and output. covfarm's own lines go to standard error.",
    .examples = "  covfarm exec -- make -j8 check\n"
                "  covfarm exec -o unit.profdata --only-source src -- cargo test\n"
                "  covfarm exec --module '*.so' --summary summary.json -- pytest -x\n",
};

/* The command as one would type it, which is the name of the job's one test. */
static char *command_text(char **command) {
    GString *text = g_string_new(NULL);
    for (char **word = command; *word; word++) {
        bool is_plain = g_regex_match_simple("\\A[\\w@%+=:,./-]+\\z", *word, G_REGEX_RAW, 0);
        g_autofree char *shown = is_plain ? g_strdup(*word) : g_shell_quote(*word);
        g_string_append_printf(text, "%s%s", word == command ? "" : " ", shown);
    }
    return g_strdelimit(g_string_free(text, FALSE), "\r\n", ' ');
}

/* As a shell in the job's folder and environment would find it. */
static char *find_program(const char *name, const JobSpec *spec, GError **error) {
    const char *search = "/usr/bin:/bin";
    for (size_t i = 0; i < spec->n_env; i++)
        if (g_str_has_prefix(spec->env[i], "PATH="))
            search = spec->env[i] + strlen("PATH=");
    g_auto(GStrv) folders = g_strsplit(strchr(name, '/') ? "." : search, ":", -1);
    for (char **folder = folders; *folder; folder++) {
        g_autofree char *place = g_canonicalize_filename(*folder, spec->directory);
        g_autofree char *path = *name == '/' ? g_strdup(name) : g_build_filename(place, name, NULL);
        if (g_file_test(path, G_FILE_TEST_IS_REGULAR) &&
            g_file_test(path, G_FILE_TEST_IS_EXECUTABLE))
            return g_steal_pointer(&path);
    }
    fail(error, ERROR_INVALID, "there is no program %s that can be run", name);
    return NULL;
}

static ExitCode exit_code_of_job(int status) {
    if (WIFEXITED(status))
        return (ExitCode)WEXITSTATUS(status);
    g_printerr("covfarm: there is no profile: a process of covfarm's was killed by signal %d\n",
               WTERMSIG(status));
    return EXIT_INCOMPLETE;
}

ExitCode command_exec(int argc, char **argv) {
    g_autofree char *spool = NULL;
    gboolean verbose = FALSE;
    const GOptionEntry entries[] = {
        {"spool", 0, OPTION_PATH, G_OPTION_ARG_FILENAME, &spool,
         "Where processes leave their counters (default: a tmpfs)", "DIR"},
        {"verbose", 'v', 0, G_OPTION_ARG_NONE, &verbose,
         "Show the coordinator's and the worker's logs", NULL},
        G_OPTION_ENTRY_NULL,
    };
    int own = 1;
    while (own < argc && !g_str_equal(argv[own], "--"))
        own++;
    char **command = argv + MIN(own + 1, argc);
    argv[own] = NULL;
    g_autoptr(GError) error = NULL;
    if (!*command && !options_ask_for_help(argv)) {
        fail(&error, ERROR_INVALID,
             "put the command after '--', as in: covfarm exec -- make check");
        return report_error(error, EXIT_USAGE);
    }
    g_auto(JobOptions) options = {0};
    g_autoptr(GOptionContext) context = options_new(&usage, entries);
    job_options_add_without_suite(&options, context);
    if (!project_file_parse(context, SECTION_JOB_OUTPUTS, own, argv, &error))
        return report_error(error, EXIT_USAGE);

    g_auto(GStrv) environment = g_get_environ();
    g_autoptr(JobSpec) spec = job_options_spec(&options, environment, &error);
    g_autofree char *program = NULL;
    g_auto(Foreground) foreground = {0};
    if (!spec || !option_folder("--spool", spool, &error) ||
        !option_folder("--directory", options.directory, &error) ||
        !(program = find_program(*command, spec, &error)) ||
        !outputs_check(&options.outputs, &error) || !foreground_start(&foreground, &error))
        return report_error(error, EXIT_USAGE);
    if (foreground.role == ROLE_RELAY)
        return exit_code_of_job(foreground.server_status);
    if (foreground.role == ROLE_SERVER)
        return exit_code_of_job(foreground_serve(&foreground, program, command, spec->directory));

    spec->suite->kind = SUITE_KIND__FOREGROUND;
    spec->suite->program = g_strdup(foreground.address);
    MESSAGE_APPEND(spec->suite, commands, command_text(command));
    for (char **word = command; spec->output->keep_failed && *word; word++)
        MESSAGE_APPEND(spec->suite, params, g_strdup(*word));
    LocalFarmSettings settings = {.workers = 1, .slots = 1, .spool = spool, .verbose = verbose};
    return run_and_conclude_job(&settings, spec, &options.outputs, foreground.interrupted);
}
