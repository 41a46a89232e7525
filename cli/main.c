#include "cli/commands/commands.h"
#include "shared/base/plain_text.h"

#include <locale.h>
#include <stdio.h>

static ExitCode command_version(int argc G_GNUC_UNUSED, char **argv G_GNUC_UNUSED) {
    puts("covfarm " COVFARM_VERSION);
    return EXIT_OK;
}

/* Those without a summary are for covfarm's own use. */
static const struct {
    const char *name;
    Command *run;
    const char *summary;
} commands[] = {
    {"run", command_run, "Run a suite on this machine, and write its profile"},
    {"exec", command_exec, "Run any command in the foreground, and write its profile"},
    {"submit", command_submit, "Run a suite on a farm, and write its profile"},
    {"status", command_status, "Show a farm's jobs and workers"},
    {"wait", command_wait, "Follow a job until it is done"},
    {"fetch", command_fetch, "Get a finished job's profile and other files"},
    {"cancel", command_cancel, "End a job with what it has"},
    {"tests-for", command_tests_for, "List the tests that reach a function, a file or a line"},
    {"affected", command_affected, "List the tests that a change can reach"},
    {"reached-by", command_reached_by, "List the lines or functions that a test reaches"},
    {"coordinator", command_coordinator, "Serve a farm"},
    {"worker", command_worker, "Run a farm's tests on this machine"},
    {"report", command_report, "Tell what a job covered, and compare it with another"},
    {"merge", command_merge, "Sum raw and indexed profiles from anywhere"},
    {"doctor", command_doctor, "Tell whether a build will give coverage, and if not, why"},
    {"inspect", command_inspect, "Tell what a profile or a binary holds, and whose it is"},
    {"credential", command_credential, "Issue, list and revoke a coordinator's credentials"},
    {"backup", command_backup, "Copy a coordinator's state into one file"},
    {"restore", command_restore, "Make a state folder from such a file"},
    {"executor", command_executor, NULL},
    {"version", command_version, "Print covfarm's version"},
};

static void print_help(FILE *out) {
    fputs(
        "Usage: covfarm COMMAND [OPTION...]\n\n"
        "Runs a test suite against programs built with LLVM's instrumentation, on one machine or\n"
        "many, and writes one exact .profdata.\n\nCommands:\n",
        out);
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        if (commands[i].summary)
            fprintf(out, "  %-12s %s\n", commands[i].name, commands[i].summary);
    fputs("\n'covfarm COMMAND --help' gives its options and examples.\n", out);
}

int main(int argc, char **argv) {
    /* Arguments and messages are UTF-8 even where cron or a container sets no locale. */
    setlocale(LC_CTYPE, "C.UTF-8");
    plain_text_filter_messages();
    /* GLib's number parsers set themselves up at first use. A thread that has to wait for that is
     * left with errno set, which makes a good number look bad. So it precedes all threads. */
    g_ascii_strtoull("0", NULL, 10);
    if (argc < 2) {
        print_help(stderr);
        return EXIT_USAGE;
    }
    if (argc == 3 && g_str_equal(argv[1], "help")) {
        argv[1] = argv[2];
        argv[2] = "--help";
    }
    const char *name = g_str_equal(argv[1], "--version") ? "version" : argv[1];
    if (g_strv_contains((const char *[]){"help", "--help", "-h", NULL}, name)) {
        print_help(stdout);
        return EXIT_OK;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        if (g_str_equal(name, commands[i].name)) {
            g_autofree char *program = g_strconcat("covfarm ", name, NULL);
            g_set_prgname(program);
            return (int)commands[i].run(argc - 1, argv + 1);
        }
    }
    fprintf(stderr, "covfarm: there is no command '%s'; see 'covfarm --help'\n", name);
    return EXIT_USAGE;
}
