/* --gtest: googletest programs. */
#include "shared/job/problem.h"
#include "worker/suites/case_list.h"
#include "worker/suites/test_programs.h"

#include <unistd.h>

static bool list_gtest(void *suite, Attempt *attempt, Listing *listing, GError **error) {
    const SuiteSpec *spec = suite;
    for (size_t i = 0; i < spec->n_paths; i++) {
        const char *argv[] = {spec->paths[i], "--gtest_list_tests", NULL};
        g_autofree char *text = attempt_read(attempt, (Program){.argv = argv}, error);
        if (!text)
            return false;
        g_auto(GStrv) cases = case_list_of_gtest(text);
        test_programs_add_cases(listing, spec, i, cases);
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
    const char *name = test_programs_find_case(suite, recipe, &program);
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
        test_programs_judge_silent_exit(attempt);
    else
        attempt_judge(attempt, VERDICT__SKIPPED,
                      g_str_equal(result, "SKIPPED") ? result : "DISABLED");
    return true;
}

const SuiteType gtest_suite = {test_programs_open, suite_close_plain, list_gtest, run_gtest};
