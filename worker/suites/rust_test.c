#include "worker/suites/rust_test.h"

#include "worker/suites/cargo.h"
#include "worker/suites/test_programs.h"

#include <string.h>

/* "name: test" lines. A benchmark runs once, as a test. */
GStrv case_list_of_rust(const char *listing) {
    g_autoptr(GStrvBuilder) cases = g_strv_builder_new();
    g_autofree char *text = g_strdup(listing);
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        if (g_str_has_suffix(line, ": test") || g_str_has_suffix(line, ": benchmark")) {
            *strrchr(line, ':') = '\0';
            if (*line)
                g_strv_builder_add(cases, line);
        }
    }
    return g_strv_builder_end(cases);
}

/* A program with `harness = false` has no cases: it is one test, and its case's name is empty. */
static void add_whole_program(Listing *listing, const SuiteSpec *spec, size_t program) {
    g_autofree char *file = g_path_get_basename(spec->paths[program]);
    g_autofree char *recipe = recipe_new(program, "");
    listing_add(listing, file, recipe);
}

static bool list_rust(void *suite, Attempt *attempt, Listing *listing, GError **error) {
    const SuiteSpec *spec = suite;
    for (size_t i = 0; i < spec->n_paths; i++) {
        g_auto(CargoSetting) cargo = cargo_setting(spec->paths[i]);
        Program list = {.argv = (const char *[]){spec->paths[i], "--list", NULL},
                        .env = (const char *const *)cargo.env,
                        .directory = cargo.package};
        g_autoptr(GError) cause = NULL;
        g_autofree char *text = attempt_read(attempt, list, &cause);
        /* A harness of the program's own may refuse the option, or run the test and fail. */
        if (!text && !(cargo.package && g_error_matches(cause, COVFARM_ERROR, ERROR_INVALID))) {
            g_propagate_error(error, g_steal_pointer(&cause));
            return false;
        }
        bool has_harness = text && strstr(text, "0 tests, 0 benchmarks");
        g_auto(GStrv) cases = case_list_of_rust(text ? text : "");
        test_programs_add_cases(listing, spec, i, cases);
        if (!*cases && !has_harness)
            add_whole_program(listing, spec, i);
    }
    return true;
}

static bool run_rust(void *suite, Attempt *attempt, const char *recipe, GError **error) {
    const char *program;
    const char *name = test_programs_find_case(suite, recipe, &program);
    g_auto(CargoSetting) cargo = cargo_setting(program);
    Program run = {
        .argv = (const char *[]){program, *name ? "--color=never" : NULL, "--exact", name, NULL},
        .env = (const char *const *)cargo.env,
        .directory = cargo.package};
    int exit_code;
    if (!attempt_run(attempt, &run, &exit_code, error))
        return false;
    if (exit_code != 0 || !*name || output_contains(&attempt->output, "test result: ok. 1 passed;"))
        return true;
    if (output_contains(&attempt->output, "test result: ok. 0 passed; 0 failed; 1 ignored;"))
        attempt_judge(attempt, VERDICT__SKIPPED, "IGNORED");
    else
        test_programs_judge_silent_exit(attempt);
    return true;
}

const SuiteType rust_suite = {test_programs_open, suite_close_plain, list_rust, run_rust};
