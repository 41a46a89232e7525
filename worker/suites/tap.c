#include "worker/suites/tap.h"

#include <string.h>

static void note_fault(Tap *tap, const char *fault) {
    if (!tap->fault)
        tap->fault = fault;
}

static const char *skip_spaces(const char *text) {
    return text + strspn(text, " \t");
}

/* What follows the word, or NULL if the text does not start with that whole word. */
static const char *after_word(const char *text, const char *word) {
    size_t size = strlen(word);
    return strncmp(text, word, size) == 0 && !g_ascii_isalpha(text[size]) ? text + size : NULL;
}

/* What follows the first '#' that has no backslash before it, or "". */
static const char *directive_of(const char *text) {
    for (; *text; text++) {
        if (*text == '#')
            return skip_spaces(text + 1);
        if (*text == '\\' && text[1])
            text++;
    }
    return text;
}

static void read_result(Tap *tap, bool ok, const char *rest) {
    tap->results++;
    if (tap->plan_is_late)
        note_fault(tap, "a result follows the closing plan");
    rest = skip_spaces(rest);
    if (g_ascii_isdigit(*rest) && g_ascii_strtoull(rest, NULL, 10) != tap->results)
        note_fault(tap, "the results are not numbered in order");
    const char *directive = directive_of(rest);
    bool todo = g_ascii_strncasecmp(directive, "todo", 4) == 0 && !g_ascii_isalnum(directive[4]);
    if (ok && g_ascii_strncasecmp(directive, "skip", 4) == 0)
        tap->skipped++;
    else if (ok == todo)
        tap->failed++;
}

static void read_plan(Tap *tap, const char *count) {
    char *end;
    uint64_t planned = g_ascii_strtoull(count, &end, 10);
    if (!strchr("#\r\n", *skip_spaces(end)))
        return;
    if (tap->has_plan)
        note_fault(tap, "there are two plans");
    tap->has_plan = true;
    tap->plan_is_late = tap->results > 0;
    tap->planned = planned;
}

void tap_read_line(Tap *tap, const char *line) {
    const char *rest;
    if ((rest = after_word(line, "ok")))
        read_result(tap, true, rest);
    else if ((rest = after_word(line, "not ok")))
        read_result(tap, false, rest);
    else if (g_str_has_prefix(line, "1..") && g_ascii_isdigit(line[3]))
        read_plan(tap, line + 3);
    else if (g_str_has_prefix(line, "Bail out!"))
        note_fault(tap, "the test bailed out");
}

void tap_finish(Tap *tap) {
    if (tap->has_plan && tap->results != tap->planned)
        note_fault(tap, tap->results < tap->planned ? "there are fewer results than planned"
                                                    : "there are more results than planned");
}
