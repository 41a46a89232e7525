/* What suites say of themselves: lists of cases, ctest's tests, and a compile's command. */
#include "tests/fuzz/support.h"
#include "worker/suites/cmake_regex.h"
#include "worker/suites/ctest_environment.h"
#include "worker/suites/ctest_project.h"
#include "worker/suites/gtest_cases.h"
#include "worker/suites/replay.h"
#include "worker/suites/rust_test.h"

static void check_cases(GStrv cases) {
    for (char **name = cases; *name; name++)
        g_assert_true(**name && !strchr(*name, '\n'));
    g_strfreev(cases);
}

static void check_gtest_cases(const char *listing) {
    g_autoptr(GArray) cases = gtest_cases_parse(listing, NULL);
    for (guint i = 0; cases && i < cases->len; i++) {
        const GtestCase *test = &g_array_index(cases, GtestCase, i);
        g_assert_null(strpbrk(test->filter, ":-*"));
        g_assert_cmpuint(test->shard, <, test->shards);
    }
}

/* Whatever depends on what, even in a circle, a test's plan holds it and repeats nothing. */
static void check_plans(const char *json) {
    CtestProject *project = ctest_project_parse(json, NULL);
    for (size_t i = 0; project && i < ctest_project_size(project); i++) {
        const CtestTest *test = ctest_project_test(project, i);
        g_autoptr(GPtrArray) plan = ctest_project_plan(project, test);
        g_autoptr(GHashTable) steps = g_hash_table_new(NULL, NULL);
        for (guint step = 0; step < plan->len; step++)
            g_assert_true(g_hash_table_add(steps, plan->pdata[step]));
        g_assert_true(g_hash_table_contains(steps, test));
        g_strfreev(ctest_test_environment(test, (char *[]){"A=1", NULL}, NULL));
    }
    ctest_project_free(project);
}

static void check_replay(const char *line) {
    g_auto(GStrv) words = g_strsplit(line, " ", 0);
    if (!*words)
        return;
    g_auto(GStrv) command =
        replay_command(&(Replay){"cc", "/project", "/project/a.c", "/private"}, words);
    g_assert_cmpstr(command[0], ==, "cc");
    g_assert_cmpstr(command[g_strv_length(command) - 1], ==, "/private/output.o");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    g_autofree char *text = g_strndup(size ? (const char *)data : "", size);
    check_gtest_cases(text);
    check_cases(case_list_of_rust(text));
    check_plans(text);
    check_replay(text);
    g_autoptr(GRegex) regex G_GNUC_UNUSED = cmake_regex_new(text);
    return 0;
}
