#include "worker/suites/ctest_step.h"

#include "worker/suites/cmake_regex.h"
#include "worker/suites/ctest_environment.h"

#include <math.h>

enum {
    SEARCHED_END_SIZE = 64 << 20 /* of the output of a test that is judged by it */
};

/* ctest reads by lines, and ends each with a plain newline. */
static GString *as_ctest_reads(const GString *printed) {
    GString *text = g_string_sized_new(printed->len + 1);
    for (size_t i = 0; i < printed->len; i++)
        if (printed->str[i] != '\r' || printed->str[i + 1] != '\n')
            g_string_append_c(text, printed->str[i]);
    if (text->len > 0 && text->str[text->len - 1] != '\n')
        g_string_append_c(text, '\n');
    return text;
}

/* The first of a list of expressions that the output matches, or NULL. */
static const char *first_match_of(const json_t *patterns, const Output *output) {
    if (json_array_size(patterns) == 0)
        return NULL;
    g_autoptr(GString) text = as_ctest_reads(output->kept);
    const char *pattern;
    for (size_t i = 0; (pattern = json_string_value(json_array_get(patterns, i))); i++) {
        g_autoptr(GRegex) regex = cmake_regex_new(pattern);
        if (regex && g_regex_match_full(regex, text->str, (gssize)text->len, 0, 0, NULL, NULL))
            return pattern;
    }
    return NULL;
}

static const char *first_match(const CtestTest *test, const char *property, const Output *output) {
    return first_match_of(json_object_get(test->properties, property), output);
}

static bool is_judged_by_output(const CtestTest *test) {
    return ctest_item(test, "PASS_REGULAR_EXPRESSION", 0) ||
           ctest_item(test, "FAIL_REGULAR_EXPRESSION", 0) ||
           ctest_item(test, "SKIP_REGULAR_EXPRESSION", 0);
}

static uint64_t milliseconds(double seconds) {
    return (uint64_t)CLAMP(ceil(seconds * 1000), 0, G_MAXUINT32);
}

static bool matches_any(const Output *output, const void *patterns) {
    return first_match_of(patterns, output) != NULL;
}

static LaterLimit limit_after_match(const CtestTest *test) {
    const json_t *rule = json_object_get(test->properties, "TIMEOUT_AFTER_MATCH");
    uint64_t timeout_ms = milliseconds(json_number_value(json_object_get(rule, "timeout")));
    return timeout_ms ? (LaterLimit){matches_any, json_object_get(rule, "regex"), timeout_ms}
                      : (LaterLimit){0};
}

static bool succeeded(const CtestTest *test, int exit_code, Output *output) {
    bool needs_match = ctest_item(test, "PASS_REGULAR_EXPRESSION", 0) != NULL;
    const char *forbidden = first_match(test, "FAIL_REGULAR_EXPRESSION", output);
    if (forbidden)
        output_remark(output, "the output matches FAIL_REGULAR_EXPRESSION '%s'", forbidden);
    else if (needs_match && !first_match(test, "PASS_REGULAR_EXPRESSION", output))
        output_remark(output, "the output matches no PASS_REGULAR_EXPRESSION");
    else if (!needs_match && exit_code != 0)
        output_remark(output, "exit status %d", exit_code);
    else
        return true;
    return false;
}

static void judge_exit(Attempt *attempt, const CtestTest *test, int exit_code) {
    if (exit_code == (int)ctest_number(test, "SKIP_RETURN_CODE", NO_EXIT_CODE) ||
        first_match(test, "SKIP_REGULAR_EXPRESSION", &attempt->output)) {
        attempt_judge(attempt, VERDICT__SKIPPED, "SKIPPED");
        return;
    }
    bool success = succeeded(test, exit_code, &attempt->output);
    if (!ctest_flag(test, "WILL_FAIL")) {
        attempt_judge(attempt, success ? VERDICT__PASSED : VERDICT__FAILED,
                      success ? "PASS" : "FAIL");
    } else if (success) {
        attempt_judge(attempt, VERDICT__FAILED, "XPASS");
        output_remark(&attempt->output, "the test succeeded, but is marked WILL_FAIL");
    } else {
        attempt_judge(attempt, VERDICT__PASSED, "XFAIL");
    }
}

static bool can_start(const CtestTest *test, const char *directory, Output *output) {
    const char *file;
    for (size_t i = 0; (file = ctest_item(test, "REQUIRED_FILES", i)); i++) {
        g_autofree char *path = g_canonicalize_filename(file, directory);
        if (!g_file_test(path, G_FILE_TEST_EXISTS)) {
            output_remark(output, "the required file %s does not exist", path);
            return false;
        }
    }
    if (!test->command)
        output_remark(output, "ctest cannot find this test's program: has it been built?");
    return test->command != NULL;
}

bool ctest_step_run(Attempt *attempt, const CtestTest *test, const CtestDefaults *defaults,
                    Program role, GError **error) {
    output_reset(&attempt->output);
    role.directory = json_string_value(json_object_get(test->properties, "WORKING_DIRECTORY"));
    g_autoptr(GError) cause = NULL;
    g_auto(GStrv) env = ctest_test_environment(test, defaults->env, &cause);
    if (!env)
        output_remark(&attempt->output, "%s", cause->message);
    if (!env || !can_start(test, role.directory, &attempt->output)) {
        attempt_judge(attempt, VERDICT__FAILED, "NOTRUN");
        return true;
    }
    role.argv = (const char *const *)test->command;
    role.env = (const char *const *)env;
    role.timeout_ms = milliseconds(ctest_number(test, "TIMEOUT", defaults->timeout_seconds));
    role.later = limit_after_match(test);
    if (is_judged_by_output(test))
        attempt->output.end_size = SEARCHED_END_SIZE;
    int exit_code;
    if (!attempt_run(attempt, &role, &exit_code, error))
        return false;
    if (exit_code != NO_EXIT_CODE)
        judge_exit(attempt, test, exit_code);
    return true;
}

void ctest_step_define(const CtestTest *test, const CtestDefaults *defaults,
                       Definition *definition) {
    const char *directory =
        json_string_value(json_object_get(test->properties, "WORKING_DIRECTORY"));
    g_auto(GStrv) env = ctest_test_environment(test, defaults->env, NULL);
    g_auto(Output) unused = output_new();
    bool starts = env && can_start(test, directory, &unused);
    double timeout = ctest_number(test, "TIMEOUT", defaults->timeout_seconds);
    if (env && test->command)
        define_program(definition, &(Program){.argv = (const char *const *)test->command,
                                              .env = (const char *const *)env,
                                              .directory = directory,
                                              .timeout_ms = milliseconds(timeout)});
    /* The cost only orders the tests, and the environment is compared by variable. */
    const char *name;
    json_t *value;
    json_object_foreach(test->properties, name, value) {
        if (g_str_equal(name, "COST") || g_str_has_prefix(name, "ENVIRONMENT"))
            continue;
        char *text = json_dumps(value, JSON_COMPACT | JSON_ENCODE_ANY);
        definition_add_words(definition, DEFINITION_PROPERTIES, (const char *[]){name, text, NULL});
        free(text);
    }
    definition_add_number(definition, DEFINITION_PROPERTIES, starts);
}
