/* --gtest: googletest programs. A case's recipe holds its filter. If the filter is not enough,
 * ":SHARD:SHARDS" follows it. */
#include "shared/job/problem.h"
#include "worker/suites/gtest_cases.h"
#include "worker/suites/test_programs.h"

#include <unistd.h>

/* A CI system may have set these for its own sharding. They would hide cases. */
static GStrv environment_without_shards(void) {
    GStrv env = g_environ_unsetenv(g_get_environ(), "GTEST_TOTAL_SHARDS");
    return g_environ_unsetenv(env, "GTEST_SHARD_INDEX");
}

/* Returns the option that asks for a JSON report in `file`, and removes an earlier report. */
static char *ask_for_report(const char *file) {
    unlink(file);
    return g_strconcat("--gtest_output=json:", file, NULL);
}

static bool list_program(const SuiteSpec *spec, size_t index, Attempt *attempt, Listing *listing,
                         GError **error) {
    const char *program = spec->paths[index];
    g_autofree char *report = g_build_filename(attempt->folder, "gtest.json", NULL);
    g_autofree char *output = ask_for_report(report);
    g_auto(GStrv) env = environment_without_shards();
    Program list = {.argv = (const char *[]){program, "--gtest_list_tests", output, NULL},
                    .env = (const char *const *)env};
    g_autofree char *printed = attempt_read(attempt, list, error);
    g_autofree char *text = NULL;
    if (!printed)
        return false;
    if (!g_file_get_contents(report, &text, NULL, NULL)) {
        MESSAGE_APPEND(listing, problems,
                       problem_new(PROBLEM_NO_TESTS,
                                   "'%s --gtest_list_tests' wrote no JSON listing: is it built "
                                   "with googletest 1.10 or later?",
                                   program));
        return true;
    }
    g_autoptr(GArray) cases = gtest_cases_parse(text, error);
    if (!cases) {
        g_prefix_error(error, "%s cannot list its tests: ", program);
        return false;
    }
    for (guint i = 0; i < cases->len; i++) {
        const GtestCase *test = &g_array_index(cases, GtestCase, i);
        g_autofree char *selector =
            test->shards > 1 ? g_strdup_printf("%s:%u:%u", test->filter, test->shard, test->shards)
                             : g_strdup(test->filter);
        test_programs_add_case(listing, spec, index, test->name, selector);
    }
    if (cases->len == 0)
        MESSAGE_APPEND(
            listing, problems,
            problem_new(PROBLEM_NO_TESTS, "'%s --gtest_list_tests' lists no tests", program));
    return true;
}

static bool list_gtest(void *suite, Attempt *attempt, Listing *listing, GError **error) {
    const SuiteSpec *spec = suite;
    for (size_t i = 0; i < spec->n_paths; i++)
        if (!list_program(spec, i, attempt, listing, error))
            return false;
    return true;
}

/* The "result" of the only case in a JSON report, or NULL. */
static char *read_result(const char *path) {
    g_autofree char *text = NULL;
    json_auto_t *report =
        g_file_get_contents(path, &text, NULL, NULL) ? gtest_report_parse(text) : NULL;
    const char *result = NULL;
    json_unpack(report, "{s:[{s:[{s:s}]}]}", "testsuites", "testsuite", "result", &result);
    return g_strdup(result);
}

static bool run_gtest(void *suite, Attempt *attempt, const char *recipe, GError **error) {
    const char *program;
    g_auto(GStrv) selector = g_strsplit(test_programs_find_case(suite, recipe, &program), ":", 3);
    g_auto(GStrv) env = environment_without_shards();
    if (g_strv_length(selector) == 3) {
        env = g_environ_setenv(env, "GTEST_SHARD_INDEX", selector[1], TRUE);
        env = g_environ_setenv(env, "GTEST_TOTAL_SHARDS", selector[2], TRUE);
    }
    g_autofree char *report = g_build_filename(attempt->folder, "gtest.json", NULL);
    g_autofree char *filter = g_strconcat("--gtest_filter=", selector[0], NULL);
    g_autofree char *output = ask_for_report(report);
    Program run = {.argv = (const char *[]){program, filter, output, NULL},
                   .env = (const char *const *)env};
    int exit_code;
    if (!attempt_run(attempt, &run, &exit_code, error))
        return false;
    g_autofree char *result = exit_code == 0 ? read_result(report) : NULL;
    if (exit_code != 0 || g_strcmp0(result, "COMPLETED") == 0)
        return true;
    if (!result)
        test_programs_judge_silent_exit(attempt);
    else
        attempt_judge(attempt, VERDICT__SKIPPED,
                      g_str_equal(result, "SKIPPED") ? result : "DISABLED");
    return true;
}

static void define_gtest(void *suite, const char *recipe, Definition *definition) {
    const char *program;
    const char *selector = test_programs_find_case(suite, recipe, &program);
    g_auto(GStrv) env = environment_without_shards();
    define_program(definition, &(Program){.argv = (const char *[]){program, selector, NULL},
                                          .env = (const char *const *)env});
}

const SuiteType gtest_suite = {test_programs_open, suite_close_plain, list_gtest, run_gtest,
                               define_gtest};
