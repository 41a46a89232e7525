#include "cli/print/reuse_lines.h"

#include "shared/base/json.h"
#include "shared/base/plain_text.h"
#include "shared/job/summary_keys.h"

#include <glib.h>

enum {
    REASONS_SHOWN = 8
};

typedef void Print(const char *format, ...) G_GNUC_PRINTF(1, 2);

static const json_t *tests_of(const json_t *ran, size_t reason) {
    return json_object_get(json_array_get(ran, reason), SUMMARY_REUSE_TESTS);
}

static const char *reason_of(const json_t *ran, size_t reason) {
    return json_text_at(json_array_get(ran, reason), SUMMARY_REUSE_REASON);
}

static void print_totals(Print *print, const json_t *summary, const char *verb) {
    const json_t *reuse = json_object_get(summary, SUMMARY_REUSE);
    const json_t *tests = json_object_get(summary, SUMMARY_TESTS);
    const json_t *ran = json_object_get(reuse, SUMMARY_REUSE_RAN);
    print("Reused:   %d of %d tests, from %s\n", (int)json_integer_at(tests, SUMMARY_TESTS_REUSED),
          (int)json_integer_at(tests, SUMMARY_TESTS_TOTAL),
          json_text_at(reuse, SUMMARY_REUSE_FROM));
    size_t others = 0;
    for (size_t i = 0; i < json_array_size(ran); i++) {
        size_t count = json_array_size(tests_of(ran, i));
        if (i < REASONS_SHOWN)
            print("%-10s%zu %s because %s\n", "", count, verb, reason_of(ran, i));
        else
            others += count;
    }
    if (others > 0)
        print("%-10s%zu %s for other reasons, which --summary FILE lists\n", "", others, verb);
}

void reuse_lines_print(const json_t *summary) {
    if (json_object_get(summary, SUMMARY_REUSE))
        print_totals(g_print, summary, "ran");
}

void reuse_lines_explain(const json_t *summary) {
    const json_t *ran = json_object_get(json_object_get(summary, SUMMARY_REUSE), SUMMARY_REUSE_RAN);
    for (size_t i = 0; i < json_array_size(ran); i++)
        for (size_t j = 0; j < json_array_size(tests_of(ran, i)); j++)
            print_answer("%s\t%s\n", json_string_value(json_array_get(tests_of(ran, i), j)),
                         reason_of(ran, i));
    fflush(stdout);
    print_totals(g_printerr, summary, "would run");
}
