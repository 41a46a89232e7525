#include "cli/print/closing.h"

#include "cli/print/reuse_lines.h"
#include "shared/base/clock.h"
#include "shared/base/json.h"
#include "shared/base/plain_text.h"
#include "shared/job/kept_tests.h"
#include "shared/job/limits.h"
#include "shared/job/problem.h"
#include "shared/job/summary_keys.h"
#include "shared/llvm/tools.h"

#include <stdio.h>
#include <string.h>

enum {
    TESTS_NAMED = 5,
    FAILURES_NAMED = 20,
    LOSSES_SHOWN = 20, /* of each kind */
    OTHERS_SHOWN = 3,
    MODULES_SHOWN = 10,
};

/* ---- Problems ---- */

static bool same_at(const json_t *a, const json_t *b, const char *key) {
    return json_equal(json_object_get(a, key), json_object_get(b, key));
}

static bool say_the_same(const json_t *a, const json_t *b) {
    return same_at(a, b, SUMMARY_PROBLEM_KIND) && same_at(a, b, SUMMARY_PROBLEM_MESSAGE);
}

static bool is_loss(const json_t *problem) {
    return g_str_equal(json_text_at(problem, SUMMARY_PROBLEM_SEVERITY),
                       severity_name(SEVERITY__LOSS));
}

static void print_problem(const json_t *problem, const json_t *tests) {
    const char *severity = json_text_at(problem, SUMMARY_PROBLEM_SEVERITY);
    size_t count = json_array_size(tests);
    g_printerr("covfarm: %s%s", is_loss(problem) ? "" : severity, is_loss(problem) ? "" : ": ");
    if (count == 1)
        g_printerr("test '%s': ", json_string_value(json_array_get(tests, 0)));
    else if (count > 1)
        g_printerr("%zu tests: ", count);
    g_printerr("%s\n", json_text_at(problem, SUMMARY_PROBLEM_MESSAGE));
    for (size_t i = 0; count > 1 && i < MIN(count, TESTS_NAMED); i++)
        g_printerr("    %s\n", json_string_value(json_array_get(tests, i)));
    if (count > TESTS_NAMED)
        g_printerr("    and %zu more\n", count - TESTS_NAMED);
}

/* Those that differ only in their test are neighbours in the summary, and are printed as one.
 * Returns the index after them. */
static size_t print_alike(const json_t *problems, size_t next) {
    const json_t *first = json_array_get(problems, next);
    json_auto_t *tests = json_array();
    for (const json_t *each; (each = json_array_get(problems, next)) && say_the_same(first, each);
         next++)
        if (json_array_extend(tests, json_object_get(each, SUMMARY_PROBLEM_TESTS)) != 0 &&
            *json_text_at(each, SUMMARY_PROBLEM_TEST))
            json_array_append(tests, json_object_get(each, SUMMARY_PROBLEM_TEST));
    print_problem(first, tests);
    return next;
}

/* A job that no worker could run ends with their reasons, so the notes on them would repeat it. */
static bool is_told_already(const json_t *problem, const json_t *problems) {
    const char *reason = strstr(json_text_at(problem, SUMMARY_PROBLEM_MESSAGE), ": ");
    if (!reason || !g_str_equal(json_text_at(problem, SUMMARY_PROBLEM_KIND),
                                problem_kind_name(PROBLEM_WORKER_SET_ASIDE)))
        return false;
    for (size_t i = 0; i < json_array_size(problems); i++) {
        const json_t *other = json_array_get(problems, i);
        if (g_str_equal(json_text_at(other, SUMMARY_PROBLEM_KIND),
                        problem_kind_name(PROBLEM_ENDED_EARLY)))
            return strstr(json_text_at(other, SUMMARY_PROBLEM_MESSAGE), reason) != NULL;
    }
    return false;
}

void closing_print_problems(const json_t *summary) {
    const json_t *all = json_object_get(summary, SUMMARY_PROBLEMS);
    json_auto_t *problems = json_array();
    for (size_t i = 0; i < json_array_size(all); i++)
        if (!is_told_already(json_array_get(all, i), all))
            json_array_append(problems, json_array_get(all, i));
    for (size_t next = 0, end = 0; next < json_array_size(problems); next = end) {
        const json_t *first = json_array_get(problems, next);
        while (same_at(first, json_array_get(problems, end), SUMMARY_PROBLEM_KIND) &&
               same_at(first, json_array_get(problems, end), SUMMARY_PROBLEM_SEVERITY))
            end++;
        end = MAX(end, next + 1);
        bool loss = is_loss(first);
        for (int left = loss ? LOSSES_SHOWN : OTHERS_SHOWN; left > 0 && next < end; left--)
            next = print_alike(problems, next);
        if (next < end)
            g_printerr("covfarm: and %zu more of the kind '%s'; --summary FILE lists them\n",
                       end - next, json_text_at(first, SUMMARY_PROBLEM_KIND));
    }
}

/* ---- Failed and flaky tests ---- */

/* Ends a test's line with its verdict in the label's previous job, if there is such a job. */
static void print_previous(const json_t *summary, const char *test) {
    static const struct {
        const char *verdict, *words;
    } phrases[] = {{"failed", "failed too"},
                   {"flaky", "was flaky"},
                   {"passed", "passed"},
                   {"skipped", "was skipped"},
                   {"not_run", "did not run"}};
    const char *verdict = json_text_at(json_object_get(summary, SUMMARY_PREVIOUS_VERDICTS), test);
    for (size_t i = 0; i < G_N_ELEMENTS(phrases); i++)
        if (g_str_equal(verdict, phrases[i].verdict))
            g_print("; in job %" G_GINT64_FORMAT " it %s",
                    json_integer_at(summary, SUMMARY_PREVIOUS_JOB), phrases[i].words);
    putchar('\n');
}

static void print_flaky(const json_t *summary, bool on_farm) {
    const json_t *flaky = json_object_get(summary, SUMMARY_FLAKY_TESTS);
    for (size_t i = 0; i < MIN(json_array_size(flaky), MAX_FLAKY_OUTPUTS); i++) {
        const char *name = json_string_value(json_array_get(flaky, i));
        const json_t *failure =
            json_object_get(json_object_get(summary, SUMMARY_FLAKY_FAILURES), name);
        const char *worker = on_farm ? json_text_at(failure, SUMMARY_FLAKY_WORKER) : "";
        g_print("Flaky:    %s (failed%s%s, then passed at attempt %" G_GINT64_FORMAT ")", name,
                *worker ? " on " : "", worker, json_integer_at(failure, SUMMARY_FLAKY_ATTEMPTS));
        print_previous(summary, name);
        g_autofree char *output =
            plain_text(bytes_of_text(json_text_at(failure, SUMMARY_FLAKY_OUTPUT_END)));
        g_auto(GStrv) lines = g_strsplit(output, "\n", -1);
        for (char **line = lines; *line; line++)
            g_print("          | %s\n", *line);
    }
    if (json_array_size(flaky) > MAX_FLAKY_OUTPUTS)
        g_print("Flaky:    and %zu more\n", json_array_size(flaky) - MAX_FLAKY_OUTPUTS);
}

static void print_failed(const json_t *summary, bool on_farm) {
    const json_t *failed = json_object_get(summary, SUMMARY_FAILED_TESTS);
    for (size_t i = 0; i < MIN(json_array_size(failed), FAILURES_NAMED); i++) {
        const char *name = json_string_value(json_array_get(failed, i));
        const char *worker =
            on_farm ? json_text_at(json_object_get(summary, SUMMARY_FAILED_ON), name) : "";
        g_print(*worker ? "Failed:   %s (on %s)" : "Failed:   %s%s", name, worker);
        print_previous(summary, name);
    }
    if (json_array_size(failed) > FAILURES_NAMED)
        g_print("Failed:   and %zu more\n", json_array_size(failed) - FAILURES_NAMED);
}

static void print_kept(const json_t *summary, const Outputs *outputs) {
    size_t failed = json_array_size(json_object_get(summary, SUMMARY_FAILED_TESTS));
    const KeptFolders *kept = &outputs->kept;
    if (!outputs->paths[OUTPUT_KEPT_TESTS] || failed == 0)
        return;
    g_print("Kept:     %zu failed %s in %s\n", kept->tests, kept->tests == 1 ? "test" : "tests",
            outputs->paths[OUTPUT_KEPT_TESTS]);
    if (kept->partial > 0)
        g_print("          some files of %zu are left out; about.txt names them\n", kept->partial);
    if (kept->tests < failed && kept->tests >= KEPT_TESTS_OF_JOB)
        g_print("          nothing of %zu more: a job keeps %d tests\n", failed - kept->tests,
                KEPT_TESTS_OF_JOB);
    else if (kept->tests < failed)
        g_print(
            "          nothing of %zu more, whose workers are of an earlier release or had sent "
            "their limit\n",
            failed - kept->tests);
}

/* ---- Totals ---- */

static void print_tests(const json_t *summary) {
    const json_t *tests = json_object_get(summary, SUMMARY_TESTS);
    g_autofree char *time = format_duration(
        (Millis)(json_number_value(json_object_get(summary, SUMMARY_SECONDS)) * 1000));
    g_print("Tests:    %d in %s: %d passed, %d failed, %d skipped",
            (int)json_integer_at(tests, SUMMARY_TESTS_TOTAL), time,
            (int)json_integer_at(tests, SUMMARY_TESTS_PASSED),
            (int)json_integer_at(tests, SUMMARY_TESTS_FAILED),
            (int)json_integer_at(tests, SUMMARY_TESTS_SKIPPED));
    if (json_integer_at(tests, SUMMARY_TESTS_NOT_RUN) > 0)
        g_print(", %d not run", (int)json_integer_at(tests, SUMMARY_TESTS_NOT_RUN));
    size_t flaky = json_array_size(json_object_get(summary, SUMMARY_FLAKY_TESTS));
    if (flaky > 0)
        g_print("; %zu of the passes %s flaky", flaky, flaky == 1 ? "is" : "are");
    putchar('\n');
}

static void print_modules(const char *label, const json_t *modules) {
    for (size_t i = 0; i < MIN(json_array_size(modules), MODULES_SHOWN); i++) {
        const json_t *module = json_array_get(modules, i);
        const char *path = json_text_at(module, SUMMARY_MODULE_PATH);
        const char *reason = json_text_at(module, SUMMARY_MODULE_REASON);
        int64_t processes = json_integer_at(module, SUMMARY_MODULE_PROCESSES);
        g_print("%-10s%s (%" G_GINT64_FORMAT " %s%s%s)\n", i == 0 ? label : "",
                *path ? path : "a program that could not be named", processes,
                processes == 1 ? "process" : "processes", *reason ? "; " : "", reason);
    }
    if (json_array_size(modules) > MODULES_SHOWN)
        g_print("%-10sand %zu more\n", "", json_array_size(modules) - MODULES_SHOWN);
}

/* ---- The next command ---- */

static void print_word(const char *prefix, const char *word) {
    bool plain = !word[strspn(word, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-_./:+=,@")];
    g_autofree char *quoted = plain ? g_strdup(word) : g_shell_quote(word);
    g_print("%s%s", prefix, quoted);
}

/* By its short name if that finds the right one. */
static char *llvm_cov_for(const json_t *modules) {
    unsigned major = 0;
    for (size_t i = 0; i < json_array_size(modules); i++)
        major = MAX(major, (unsigned)json_integer_at(json_array_get(modules, i),
                                                     SUMMARY_MODULE_LLVM_MAJOR));
    g_autofree char *path = llvm_tool_find("llvm-cov", major, NULL);
    if (!path)
        return major ? g_strdup_printf("llvm-cov-%u", major) : g_strdup("llvm-cov");
    g_autofree char *name = g_path_get_basename(path);
    g_autofree char *found = g_find_program_in_path(name);
    return g_strcmp0(found, path) == 0 ? g_steal_pointer(&name) : g_steal_pointer(&path);
}

static void print_next_command(const json_t *summary, const char *profile) {
    const json_t *modules = json_object_get(summary, SUMMARY_MODULES);
    g_autofree char *tool = llvm_cov_for(modules);
    puts("Next:");
    print_word("  covfarm report ", profile);
    puts(json_is_true(json_object_get(summary, SUMMARY_COMPLETE)) ? "" : " --allow-incomplete");
    print_word("  ", tool);
    print_word(" report -instr-profile ", profile);
    size_t named = 0;
    for (size_t i = 0; i < json_array_size(modules); i++) {
        const char *path = json_text_at(json_array_get(modules, i), SUMMARY_MODULE_PATH);
        if (*path)
            print_word(named++ ? " -object " : " ", path);
    }
    if (named == 0)
        fputs(" PROGRAM", stdout);
    const json_t *sources = json_object_get(summary, SUMMARY_ONLY_SOURCES);
    for (size_t i = 0; i < json_array_size(sources); i++)
        print_word(" ", json_string_value(json_array_get(sources, i)));
    putchar('\n');
}

void closing_print(const json_t *summary, const Outputs *outputs) {
    const char *profile = outputs->paths[OUTPUT_PROFILE];
    bool on_farm = !outputs->local_state;
    closing_print_problems(summary);
    if (json_integer_at(json_object_get(summary, SUMMARY_TESTS), SUMMARY_TESTS_TOTAL) == 0)
        return;
    print_flaky(summary, on_farm);
    print_failed(summary, on_farm);
    print_tests(summary);
    reuse_lines_print(summary);
    print_kept(summary, outputs);
    print_modules("Modules:", json_object_get(summary, SUMMARY_MODULES));
    print_modules("Left out:", json_object_get(summary, SUMMARY_LEFT_OUT));
    if (json_is_true(json_object_get(summary, SUMMARY_AUDITED)))
        puts("Audit:    no difference from llvm-profdata's merge of the raw files");
    if (profile) {
        g_print("Profile:  %s (%s)\n", profile,
                json_is_true(json_object_get(summary, SUMMARY_COMPLETE)) ? "complete"
                                                                         : "INCOMPLETE");
        print_next_command(summary, profile);
    } else if (json_array_size(json_object_get(summary, SUMMARY_MODULES)) > 0) {
        g_print("Next:\n  covfarm fetch %" G_GINT64_FORMAT " -o FILE\n",
                json_integer_at(summary, SUMMARY_JOB));
    }
    fflush(stdout);
}
