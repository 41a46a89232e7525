#include "worker/suites/verdict.h"

#include "shared/os/files.h"
#include "worker/suites/tap.h"

#include <string.h>

typedef enum {
    ENDING_PASS,
    ENDING_SKIP,
    ENDING_FAIL,
    ENDING_ERROR, /* a failure that `should_fail` does not excuse */
} Ending;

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
    if (run->exit_code == 0)
        return ENDING_PASS;
    if (run->exit_code == (int)run->test->skip_code)
        return ENDING_SKIP;
    if (run->exit_code != NO_EXIT_CODE)
        output_remark(run->remarks, "exit status %d", run->exit_code);
    return run->exit_code == (int)run->test->error_code ? ENDING_ERROR : ENDING_FAIL;
}

static Ending by_tap(Run *run) {
    Tap tap = {0};
    for (char *line; (line = read_line(run)); g_free(line))
        tap_read_line(&tap, line);
    tap_finish(&tap);
    Ending ending = by_exit_code(run);
    if (ending == ENDING_SKIP && tap.failed == 0)
        return ENDING_SKIP;
    if (tap.fault || !tap.has_plan) {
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

static Ending (*const protocols[])(Run *run) = {
    [PROTOCOL__EXIT_CODE] = by_exit_code,
    [PROTOCOL__TAP] = by_tap,
};

static void judge(Attempt *attempt, Ending ending, bool should_fail) {
    if (ending == ENDING_SKIP) {
        attempt_judge(attempt, VERDICT__SKIPPED, "SKIP");
    } else if (ending == ENDING_ERROR) {
        attempt_judge(attempt, VERDICT__FAILED, "ERROR");
    } else if (!should_fail) {
        attempt_judge(attempt, ending == ENDING_PASS ? VERDICT__PASSED : VERDICT__FAILED,
                      ending == ENDING_PASS ? "PASS" : "FAIL");
    } else if (ending == ENDING_FAIL) {
        attempt_judge(attempt, VERDICT__PASSED, "XFAIL");
    } else {
        attempt_judge(attempt, VERDICT__FAILED, "XPASS");
        output_remark(&attempt->output, "the test passed, but is expected to fail");
    }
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
