/* --commands: each line is a shell command, and its own name. */
#include "shared/os/files.h"
#include "worker/suites/suite.h"

static bool list_commands(void *suite, Attempt *attempt G_GNUC_UNUSED, Listing *listing,
                          GError **error) {
    const SuiteSpec *spec = suite;
    for (size_t i = 0; i < spec->n_paths; i++) {
        g_auto(GStrv) lines = read_list_file(spec->paths[i], error);
        if (!lines)
            return false;
        for (char **line = lines; *line; line++)
            listing_add(listing, *line, NULL);
    }
    for (size_t i = 0; i < spec->n_commands; i++)
        listing_add(listing, spec->commands[i], NULL);
    return true;
}

static bool run_command(void *suite G_GNUC_UNUSED, Attempt *attempt, const char *recipe,
                        GError **error) {
    Program shell = {.argv = (const char *[]){"/bin/sh", "-c", recipe, NULL}};
    int exit_code;
    if (!attempt_run(attempt, &shell, &exit_code, error))
        return false;
    if (exit_code > 0)
        output_remark(&attempt->output, "exit status %d", exit_code);
    return true;
}

static void define_command(void *suite G_GNUC_UNUSED, const char *recipe, Definition *definition) {
    define_program(definition, &(Program){.argv = (const char *[]){"/bin/sh", "-c", recipe, NULL}});
}

const SuiteType commands_suite = {suite_open_plain, suite_close_plain, list_commands, run_command,
                                  define_command};
