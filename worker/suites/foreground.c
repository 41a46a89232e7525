/* `covfarm exec`: one test, which a process on the user's terminal runs (executor/foreground.h).
 * This end only collects its counts. */
#include "worker/executor/foreground.h"

#include "shared/job/problem.h"
#include "worker/executor/channel.h"
#include "worker/executor/watch.h"
#include "worker/suites/suite.h"

#include <poll.h>
#include <unistd.h>

static bool list_command(void *suite, Attempt *attempt G_GNUC_UNUSED, Listing *listing,
                         GError **error G_GNUC_UNUSED) {
    const SuiteSpec *spec = suite;
    for (size_t i = 0; i < spec->n_commands; i++)
        listing_add(listing, spec->commands[i], NULL);
    return true;
}

/* Folds the spool until the command's last answer comes. */
static GStrv follow(Attempt *attempt, int foreground, GError **error) {
    for (;;) {
        struct pollfd events[] = {{foreground, POLLIN, 0}, {attempt->cancel, POLLIN, 0}};
        poll(events, G_N_ELEMENTS(events), FOLD_MS);
        if (!pause_unless_cancelled(attempt->cancel, 0, error))
            return NULL;
        if (!events[0].revents) {
            spool_fold(attempt->spool);
            continue;
        }
        g_auto(GStrv) words = channel_receive_words(foreground);
        if (!words || g_strv_length(words) < 3) {
            fail(error, ERROR_FAILED, "the process that runs the command has died");
            return NULL;
        }
        if (!g_str_equal(words[0], "started"))
            return g_steal_pointer(&words);
        spool_note_launch(attempt->spool, (uint32_t)g_ascii_strtoull(words[1], NULL, 10), words[2],
                          "/", spool_profile_file(attempt->spool));
    }
}

static void add_to_script(RerunScript *script, const SuiteSpec *spec, const char *const *env) {
    g_autofree const char **argv = g_new0(const char *, spec->n_params + 1);
    for (size_t i = 0; i < spec->n_params; i++)
        argv[i] = spec->params[i];
    rerun_script_add(script, (RerunStep){.argv = argv, .env = env});
}

static bool run_command(void *suite, Attempt *attempt, const char *recipe, GError **error) {
    const SuiteSpec *spec = suite;
    int foreground = foreground_connect(spec->program);
    if (foreground < 0)
        return fail(error, ERROR_FAILED,
                    "the process that collected the command's counts has died, and the command is "
                    "not run twice");
    Program program = {.argv = (const char *[]){recipe, NULL}};
    g_auto(GStrv) own_env = attempt_environment(attempt, &program);
    program.env = (const char *const *)own_env;
    if (attempt->rerun && spec->n_params > 0)
        add_to_script(attempt->rerun, spec, program.env);
    g_auto(GStrv) env = program_environment(&program, attempt->spool);
    gint64 began = g_get_monotonic_time();
    channel_send_words(foreground, (const char *const *)env);
    g_auto(GStrv) answer = follow(attempt, foreground, error);
    close(foreground);
    attempt->running_us = g_get_monotonic_time() - began;
    int exit_code = NO_EXIT_CODE;
    if (!answer || !attempt_judge_answer(attempt, &program, answer, &exit_code, error))
        return false;
    if (exit_code > 0)
        output_remark(&attempt->output, "exit status %d", exit_code);
    attempt_note_left_running(attempt, answer[2]);
    if (answer[3])
        g_ptr_array_add(attempt->problems,
                        problem_new(PROBLEM_ENDED_EARLY, "the command was interrupted"));
    return true;
}

static void define_command(void *suite G_GNUC_UNUSED, const char *recipe G_GNUC_UNUSED,
                           Definition *definition) {
    definition->obstacle = "a command in the foreground may read the terminal";
}

const SuiteType foreground_suite = {suite_open_plain, suite_close_plain, list_command, run_command,
                                    define_command};
