#include "worker/suites/verdict.h"

#include "shared/os/files.h"
#include "worker/suites/tap.h"

#include <string.h>

/* From the best to the worst. */
typedef enum {
    ENDING_SKIP,
    ENDING_XFAIL,
    ENDING_PASS,
    ENDING_XPASS,
    ENDING_FAIL,
    ENDING_ERROR, /* a failure that `should_fail` does not excuse */
    ENDING_NONE,
} Ending;

/* The words are Automake's. */
static const struct {
    const char *word;
    Verdict verdict;
} endings[] = {
    [ENDING_SKIP] = {"SKIP", VERDICT__SKIPPED}, [ENDING_XFAIL] = {"XFAIL", VERDICT__PASSED},
    [ENDING_PASS] = {"PASS", VERDICT__PASSED},  [ENDING_XPASS] = {"XPASS", VERDICT__FAILED},
    [ENDING_FAIL] = {"FAIL", VERDICT__FAILED},  [ENDING_ERROR] = {"ERROR", VERDICT__FAILED},
};

/* A test that has ended. */
typedef struct {
    const DescribedTest *test;
    int exit_code;
    Bytes unread; /* of its standard output */
    Output *remarks;
} Run;

enum {
    LINE_LIMIT = 64 << 10 /* what a line has beyond that cannot change a verdict */
};

/* The next line of the standard output, without its end; NULL after the last. */
static char *read_line(Run *run) {
    Bytes *unread = &run->unread;
    if (unread->size == 0)
        return NULL;
    const uint8_t *end = memchr(unread->data, '\n', unread->size);
    size_t size = end ? (size_t)(end - unread->data) + 1 : unread->size;
    char *line = g_strndup((const char *)unread->data, MIN(size, LINE_LIMIT));
    *unread = (Bytes){unread->data + size, unread->size - size};
    return g_strchomp(line);
}

static Ending by_exit_code(Run *run) {
    const DescribedTest *test = run->test;
    if (run->exit_code == (int)test->pass_code)
        return ENDING_PASS;
    if (test->skip_code && run->exit_code == (int)test->skip_code)
        return ENDING_SKIP;
    if (run->exit_code != NO_EXIT_CODE)
        output_remark(run->remarks, "exit status %d", run->exit_code);
    return test->error_code && run->exit_code == (int)test->error_code ? ENDING_ERROR : ENDING_FAIL;
}

static Ending by_tap(Run *run) {
    Tap tap = {0};
    for (char *line; (line = read_line(run)); g_free(line))
        tap_read_line(&tap, line);
    tap_finish(&tap);
    Ending ending = by_exit_code(run);
    if (ending == ENDING_SKIP && tap.failed == 0)
        return ENDING_SKIP;
    if (tap.fault || (!tap.has_plan && run->test->protocol != PROTOCOL__MESON_TAP)) {
        output_remark(run->remarks, "TAP: %s", tap.fault ? tap.fault : "there is no plan");
        return ENDING_ERROR;
    }
    if (tap.failed > 0) {
        output_remark(run->remarks, "TAP: %" G_GUINT64_FORMAT " of %" G_GUINT64_FORMAT " failed",
                      tap.failed, tap.results);
        return ENDING_FAIL;
    }
    if (ending != ENDING_PASS)
        return ENDING_ERROR;
    return tap.skipped == tap.results ? ENDING_SKIP : ENDING_PASS;
}

static Ending by_rust_output(Run *run) {
    bool ran = false;
    for (char *line; (line = read_line(run)); g_free(line))
        ran |= g_str_has_prefix(line, "test ") && g_str_has_suffix(line, " ... ok");
    Ending ending = by_exit_code(run);
    return ending == ENDING_PASS && !ran ? ENDING_SKIP : ending;
}

/* The ending that the expression's first group names in a line. */
static Ending ending_in(const char *line, const GRegex *format) {
    g_autoptr(GMatchInfo) match = NULL;
    g_autofree char *word =
        g_regex_match(format, line, 0, &match) ? g_match_info_fetch(match, 1) : NULL;
    for (Ending ending = 0; word && ending < ENDING_NONE; ending++)
        if (g_str_equal(word, endings[ending].word))
            return ending;
    return ENDING_NONE;
}

/* A driver, such as the one for TAP, may give several results. The worst is the test's. */
static Ending by_trs_file(Run *run) {
    g_autoptr(GRegex) format = g_regex_new("^\\s*:test-result:\\s*(\\w+)", G_REGEX_RAW, 0, NULL);
    bool written = run->unread.size > 0;
    Ending worst = ENDING_SKIP;
    for (char *line; (line = read_line(run)); g_free(line)) {
        Ending ending = ending_in(line, format);
        worst = ending == ENDING_NONE ? worst : MAX(worst, ending);
    }
    if (!written)
        output_remark(run->remarks, "the test driver gave no result");
    return by_exit_code(run) == ENDING_PASS && written ? worst : ENDING_ERROR;
}

/* make prints the result after all that the test printed, which need not end with a newline. */
static Ending by_serial_harness(Run *run) {
    g_autoptr(GRegex) format = g_regex_new("(X?PASS|X?FAIL|SKIP): \\S+$", G_REGEX_RAW, 0, NULL);
    Ending last = ENDING_ERROR;
    for (char *line; (line = read_line(run)); g_free(line)) {
        Ending ending = ending_in(line, format);
        last = ending == ENDING_NONE ? last : ending;
    }
    bool agree = (run->exit_code == 0) == (endings[last].verdict != VERDICT__FAILED);
    return agree ? last : ENDING_ERROR;
}

static Ending (*const protocols[])(Run *run) = {
    [PROTOCOL__EXIT_CODE] = by_exit_code,   [PROTOCOL__TAP] = by_tap,
    [PROTOCOL__MESON_TAP] = by_tap,         [PROTOCOL__MESON_RUST] = by_rust_output,
    [PROTOCOL__AUTOMAKE_TRS] = by_trs_file, [PROTOCOL__AUTOMAKE_SERIAL] = by_serial_harness,
};

static void judge(Attempt *attempt, Ending ending, bool should_fail) {
    if (should_fail && (ending == ENDING_PASS || ending == ENDING_FAIL))
        ending = ending == ENDING_PASS ? ENDING_XPASS : ENDING_XFAIL;
    if (ending == ENDING_XPASS)
        output_remark(&attempt->output, "the test passed, but is expected to fail");
    attempt_judge(attempt, endings[ending].verdict, endings[ending].word);
}

bool verdict_needs_stdout(const DescribedTest *test) {
    return test->protocol != PROTOCOL__EXIT_CODE;
}

static void add_text(Output *output, Bytes text) {
    const size_t piece = 1 << 20; /* Output drops the middle of a long text only between pieces */
    for (size_t start = 0; start < text.size; start += piece)
        output_append(output, text.data + start, MIN(piece, text.size - start));
}

bool verdict_give(Attempt *attempt, const DescribedTest *test, int exit_code,
                  const char *stdout_file, GError **error) {
    if ((size_t)test->protocol >= G_N_ELEMENTS(protocols))
        return fail(error, ERROR_INVALID,
                    "covfarm " COVFARM_VERSION " does not know how to judge the test '%s'",
                    test->name);
    /* There is no file if the test could not be started. */
    g_autoptr(GBytes) printed = stdout_file ? map_file(stdout_file, NULL) : NULL;
    Run run = {test, exit_code, printed ? bytes_of(printed) : (Bytes){0}, &attempt->output};
    add_text(&attempt->output, run.unread);
    if (attempt_ran_to_its_end(attempt))
        judge(attempt, protocols[test->protocol](&run), test->should_fail);
    return true;
}
