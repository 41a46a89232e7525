#include "worker/suites/rust_test.h"

#include "shared/llvm/rust_package.h"
#include "worker/suites/described.h"
#include "worker/suites/rustdoc.h"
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

/* ---- The programs ---- */

static void close_rust(void *suite) {
    message_free(suite);
}

/* For a program that the submitter could not see, or an earlier release's job. */
static void describe_program(DescribedTest *test, const char *path) {
    g_autofree char *package = rust_package_of(path);
    test->name = g_path_get_basename(path);
    MESSAGE_APPEND(test, command, g_strdup(path));
    if (!package)
        return;
    MESSAGE_APPEND(test, env, g_strconcat("CARGO_MANIFEST_DIR=", package, NULL));
    test->directory = g_steal_pointer(&package);
}

/* The suite is a SuiteSpec whose `tests` are its programs. */
static void *open_rust(const JobSpec *job, Attempt *attempt, GError **error) {
    const SuiteSpec *given = job->suite;
    bool of_cargo = given->kind == SUITE_KIND__CARGO;
    if (!of_cargo && !test_programs_open(job, attempt, error))
        return NULL;
    SuiteSpec *spec = MESSAGE_NEW(suite_spec);
    spec->kind = given->kind;
    for (size_t i = 0; i < (of_cargo ? given->n_tests : given->n_paths); i++) {
        bool described = i < given->n_tests && given->tests[i]->n_command > 0;
        MESSAGE_APPEND(spec, tests,
                       described ? message_copy(given->tests[i]) : MESSAGE_NEW(described_test));
        if (!described)
            describe_program(spec->tests[i], of_cargo ? "" : given->paths[i]);
    }
    return spec;
}

static bool is_rustdoc(const DescribedTest *program) {
    return program->protocol == PROTOCOL__RUSTDOC_CASES;
}

/* One start of a program. */
typedef struct {
    GStrv argv;
    GStrv env;
    Program program;
} Start;

static void start_clear(Start *start) {
    g_strfreev(start->argv);
    g_strfreev(start->env);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Start, start_clear)

/* `arguments` are for the test harness. */
static Start start_of(const DescribedTest *program, const char *const *arguments,
                      const Attempt *attempt) {
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    if (is_rustdoc(program)) {
        rustdoc_add_command(words, program, arguments, attempt->folder);
    } else {
        for (size_t i = 0; i < program->n_command; i++)
            g_strv_builder_add(words, program->command[i]);
        g_strv_builder_addv(words, (const char **)arguments);
    }
    GStrv env = described_environment(program);
    GStrv argv = g_strv_builder_end(words);
    return (Start){argv,
                   env,
                   {.argv = (const char *const *)argv,
                    .env = (const char *const *)env,
                    .directory = *program->directory ? program->directory : NULL}};
}

/* ---- Listing ---- */

/* `choice` is what makes the harness run that case alone. */
static void add_case(Listing *listing, const SuiteSpec *spec, size_t program, const char *name,
                     const char *choice) {
    g_autofree char *full_name = g_strconcat(spec->tests[program]->name, " :: ", name, NULL);
    g_autofree char *recipe = recipe_new(program, choice);
    listing_add(listing, spec->n_tests > 1 || spec->kind == SUITE_KIND__CARGO ? full_name : name,
                recipe);
}

static bool list_program(const SuiteSpec *spec, size_t index, Attempt *attempt, Listing *listing,
                         GError **error) {
    const DescribedTest *program = spec->tests[index];
    g_auto(Start) start = start_of(program, (const char *[]){"--list", NULL}, attempt);
    g_autoptr(GError) cause = NULL;
    g_autofree char *text = attempt_read(attempt, start.program, &cause);
    /* A harness of the program's own may refuse the option, or run the test and fail. */
    if (!text && (is_rustdoc(program) || !*program->directory ||
                  !g_error_matches(cause, COVFARM_ERROR, ERROR_INVALID))) {
        g_propagate_error(error, g_steal_pointer(&cause));
        return false;
    }
    g_auto(GStrv) cases = case_list_of_rust(text ? text : "");
    for (size_t i = 0; cases[i]; i++) {
        g_autofree char *choice =
            is_rustdoc(program) ? rustdoc_choice(cases, i) : g_strdup(cases[i]);
        if (choice)
            add_case(listing, spec, index, cases[i], choice);
    }
    /* A program with `harness = false` has no cases: it is one test, and its choice is empty. */
    if (!*cases && !is_rustdoc(program) && !(text && strstr(text, "0 tests, 0 benchmarks"))) {
        g_autofree char *recipe = recipe_new(index, "");
        listing_add(listing, program->name, recipe);
    }
    return true;
}

static bool list_rust(void *suite, Attempt *attempt, Listing *listing, GError **error) {
    const SuiteSpec *spec = suite;
    for (size_t i = 0; i < spec->n_tests; i++)
        if (!list_program(spec, i, attempt, listing, error))
            return false;
    return true;
}

/* ---- Running ---- */

/* For a harness that exited with 0. Its last summary counts: the case may have printed others. */
static void judge_summary(Attempt *attempt) {
    g_autoptr(GRegex) format = g_regex_new(
        "test result: ok\\. (?:([1-9]\\d*) passed;|0 passed; 0 failed; [1-9]\\d* ignored;)",
        G_REGEX_RAW, 0, NULL);
    const GString *printed = attempt->output.kept;
    g_autoptr(GMatchInfo) match = NULL;
    Verdict verdict = VERDICT__NOT_RUN;
    for (g_regex_match_full(format, printed->str, (gssize)printed->len, 0, 0, &match, NULL);
         g_match_info_matches(match); g_match_info_next(match, NULL))
        verdict = g_match_info_get_match_count(match) > 1 ? VERDICT__PASSED : VERDICT__SKIPPED;
    if (verdict == VERDICT__SKIPPED)
        attempt_judge(attempt, VERDICT__SKIPPED, "IGNORED");
    else if (verdict == VERDICT__NOT_RUN)
        test_programs_judge_silent_exit(attempt);
}

static bool run_rust(void *suite, Attempt *attempt, const char *recipe, GError **error) {
    const SuiteSpec *spec = suite;
    size_t index;
    const char *choice = recipe_split(recipe, &index);
    if (index >= spec->n_tests)
        return fail_suite_differs(choice, error);
    const DescribedTest *program = spec->tests[index];
    const char *arguments[] = {*choice ? "--color=never" : NULL, choice,
                               is_rustdoc(program) ? NULL : "--exact", NULL};
    g_auto(Start) start = start_of(program, arguments, attempt);
    int exit_code;
    if (!attempt_run(attempt, &start.program, &exit_code, error))
        return false;
    if (exit_code == 0 && *choice)
        judge_summary(attempt);
    return true;
}

static void define_rust(void *suite, const char *recipe, Definition *definition) {
    const SuiteSpec *spec = suite;
    size_t index;
    const char *choice = recipe_split(recipe, &index);
    if (index >= spec->n_tests) {
        define_unknown(definition);
        return;
    }
    g_auto(Start) start = start_of(spec->tests[index], (const char *[]){choice, NULL},
                                   &(Attempt){.folder = DEFINITION_FOLDER});
    define_program(definition, &start.program);
}

const SuiteType rust_suite = {open_rust, close_rust, list_rust, run_rust, define_rust};
