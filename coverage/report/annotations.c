#include "coverage/report/annotations.h"

#include "shared/profile/names.h"

/* A property also ends at a comma or colon. name_text leaves no line ends. */
static char *escaped(const char *text, bool is_property) {
    g_autofree char *plain = name_text(bytes_of_text(text));
    GString *out = g_string_new(plain);
    g_string_replace(out, "%", "%25", 0);
    if (is_property) {
        g_string_replace(out, ":", "%3A", 0);
        g_string_replace(out, ",", "%2C", 0);
    }
    return g_string_free(out, FALSE);
}

static char *message_of(const Report *report, const Place *place, const char *verb) {
    GString *text = g_string_new(NULL);
    if (place->remark)
        g_string_printf(text, "This condition is %s", place->remark);
    else
        g_string_printf(text, "No test %s %s", verb,
                        place->lines > 1 ? "these lines" : "this line");
    if (*place->function)
        g_string_append_printf(text, ", in %s", place->function);
    g_autofree char *tests = place->test_count ? report_former_tests(report, place) : NULL;
    if (tests)
        g_string_append_printf(text, ". Reached before by %s", tests);
    return g_string_free(text, FALSE);
}

static void write_places(const Report *report, const char *root, const GArray *places,
                         const char *title, const char *verb, FILE *out) {
    int written = 0;
    for (guint i = 0; i < places->len && (!report->top || written < report->top); i++) {
        const Place *place = &g_array_index(places, Place, i);
        const char *path = path_from(root, place->path);
        if (path == place->path)
            continue;
        g_autofree char *file = escaped(path, true);
        g_autofree char *words = message_of(report, place, verb);
        g_autofree char *message = escaped(words, false);
        fprintf(out, "::%s file=%s,line=%u,endLine=%u", place->remark ? "notice" : "warning", file,
                place->first_line, place->last_line);
        if (place->column)
            fprintf(out, ",col=%u", place->column);
        fprintf(out, ",title=%s::%s\n", title, message);
        written++;
    }
}

void annotations_write(const Report *report, const char *root, FILE *out) {
    if (report->patch) {
        write_places(report, root, report->patch->missed, "Not covered", "runs", out);
        write_places(report, root, report->patch->one_way, "Branch taken one way", NULL, out);
    }
    if (report->comparison)
        write_places(report, root, report->comparison->lost, "Coverage lost", "still runs", out);
    if (report->comparison && !report->patch)
        write_places(report, root, report->comparison->untested, "Not covered", "runs", out);
}
