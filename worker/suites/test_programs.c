/* --gtest and --rust-test: programs that list their own cases. Each case gets a process. */
#include "shared/job/problem.h"
#include "worker/suites/cargo.h"
#include "worker/suites/case_list.h"
#include "worker/suites/suite.h"

#include <string.h>
#include <unistd.h>

static void *open_programs(const JobSpec *job, Attempt *attempt G_GNUC_UNUSED, GError **error) {
    for (size_t i = 0; i < job->suite->n_paths; i++) {
        if (access(job->suite->paths[i], X_OK) != 0) {
            fail_errno(error, "cannot run %s", job->suite->paths[i]);
            return NULL;
        }
    }
    return job->suite;
}

static void add_cases(Listing *listing, const SuiteSpec *spec, size_t program, GStrv names) {
    g_autofree char *file = g_path_get_basename(spec->paths[program]);
    for (char **name = names; *name; name++) {
        g_autofree char *full_name = g_strconcat(file, " :: ", *name, NULL);
        g_autofree char *recipe = recipe_new(program, *name);
        listing_add(listing, spec->n_paths > 1 ? full_name : *name, recipe);
    }
}

/* Returns the case's name. */
static const char *find_case(const SuiteSpec *spec, const char *recipe, const char **program) {
    size_t index;
    const char *name = recipe_split(recipe, &index);
    *program = index < spec->n_paths ? spec->paths[index] : "";
    return name;
}

static void judge_silent_exit(Attempt *attempt) {
    attempt_judge(attempt, VERDICT__FAILED, "UNRESOLVED");
    output_remark(&attempt->output, "the program exited with 0 without reporting on this test");
}

static bool list_gtest(void *suite, Attempt *attempt, Listing *listing, GError **error) {
    const SuiteSpec *spec = suite;
    for (size_t i = 0; i < spec->n_paths; i++) {
        const char *argv[] = {spec->paths[i], "--gtest_list_tests", NULL};
        g_autofree char *text = attempt_read(attempt, (Program){.argv = argv}, error);
        if (!text)
            return false;
        g_auto(GStrv) cases = case_list_of_gtest(text);
        add_cases(listing, spec, i, cases);
        if (!*cases)
            MESSAGE_APPEND(
                listing, problems,
                problem_new(PROBLEM_NO_TESTS, "'%s %s' lists no tests", argv[0], argv[1]));
    }
    return true;
}

/* The "result" of the only case in a JSON report, or NULL. */
static char *read_gtest_result(const char *path) {
    json_auto_t *report = json_load_file(path, 0, NULL);
    const char *result = NULL;
    json_unpack(report, "{s:[{s:[{s:s}]}]}", "testsuites", "testsuite", "result", &result);
    return g_strdup(result);
}

static bool run_gtest(void *suite, Attempt *attempt, const char *recipe, GError **error) {
    const char *program;
    const char *name = find_case(suite, recipe, &program);
    g_autofree char *report = g_build_filename(attempt->folder, "gtest.json", NULL);
    g_autofree char *filter = g_strconcat("--gtest_filter=", name, NULL);
    g_autofree char *output = g_strconcat("--gtest_output=json:", report, NULL);
    g_auto(GStrv) env = g_environ_unsetenv(g_get_environ(), "GTEST_TOTAL_SHARDS");
    env = g_environ_unsetenv(env, "GTEST_SHARD_INDEX");
    unlink(report);
    Program run = {.argv = (const char *[]){program, filter, output, NULL},
                   .env = (const char *const *)env};
    int exit_code;
    if (!attempt_run(attempt, &run, &exit_code, error))
        return false;
    g_autofree char *result = exit_code == 0 ? read_gtest_result(report) : NULL;
    if (exit_code != 0 || g_strcmp0(result, "COMPLETED") == 0)
        return true;
    if (!result)
        judge_silent_exit(attempt);
    else
        attempt_judge(attempt, VERDICT__SKIPPED,
                      g_str_equal(result, "SKIPPED") ? result : "DISABLED");
    return true;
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
        add_cases(listing, spec, i, cases);
        if (!*cases && !has_harness)
            add_whole_program(listing, spec, i);
    }
    return true;
}

static bool run_rust(void *suite, Attempt *attempt, const char *recipe, GError **error) {
    const char *program;
    const char *name = find_case(suite, recipe, &program);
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
        judge_silent_exit(attempt);
    return true;
}

const SuiteType gtest_suite = {open_programs, suite_close_plain, list_gtest, run_gtest};
const SuiteType rust_suite = {open_programs, suite_close_plain, list_rust, run_rust};
