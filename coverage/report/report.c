#include "coverage/report/report.h"

#include "coverage/report/changes.h"
#include "coverage/report/folder_table.h"
#include "coverage/report/notes.h"

#include <stdlib.h>

enum {
    TESTS_IN_ROW = 3,
    FEWER_ROWS = 256, /* where the search for a page that fits begins */
};

static const char *const change_words[] = {"lost", "new", "gained", "gone"};

static guint rows_shown(const Report *report, guint rows) {
    return report->top ? MIN(rows, (guint)report->top) : rows;
}

/* ---- Lists of places ---- */

char *report_former_tests(const Report *report, const Place *place) {
    GString *text = g_string_new(NULL);
    guint shown = MIN(place->tests->len, TESTS_IN_ROW);
    for (guint i = 0; i < shown; i++) {
        const char *name = place->tests->pdata[i];
        const char *fate =
            job_tests_names(report->tests)->len > 0 && !job_tests_have(report->tests, name)
                ? "removed"
                : job_tests_trouble(report->tests, name);
        g_string_append_printf(text, "%s%s", i ? ", " : "", name);
        if (fate)
            g_string_append_printf(text, " (%s)", fate);
    }
    if (place->test_count > shown)
        g_string_append_printf(text, " and %u more", place->test_count - shown);
    return g_string_free(text, FALSE);
}

static void add_place(Table *table, const char *root, const Place *place) {
    const char *path = path_from(root, place->path);
    if (place->column)
        table_add_cell(table, "%s:%u:%u", path, place->first_line, place->column);
    else if (place->last_line > place->first_line)
        table_add_cell(table, "%s:%u-%u", path, place->first_line, place->last_line);
    else
        table_add_cell(table, "%s:%u", path, place->first_line);
}

/* The places of one list are all of a kind. The function comes last, since its name may be long. */
static void write_places(const Report *report, const Page *page, const char *title,
                         const GArray *places, const char *root) {
    if (places->len == 0)
        return;
    const Place *all = (const Place *)places->data;
    guint shown = rows_shown(report, places->len);
    if (shown < places->len)
        page_sentence(page, "%s, the first %u of %u:", title, shown, places->len);
    else
        page_sentence(page, "%s:", title);
    g_autoptr(Table) table = table_new();
    table_add_column(table, COLUMN_NAME, "Place");
    table_add_column(table, all->remark ? COLUMN_WORDS : COLUMN_NUMBER,
                     all->remark ? "Condition" : "Lines");
    if (all->tests)
        table_add_column(table, COLUMN_NAME, "Reached before by");
    table_add_column(table, COLUMN_NAME, "Function");
    for (const Place *place = all; place < all + shown; place++) {
        add_place(table, root, place);
        if (all->remark)
            table_add_cell(table, "%s", place->remark);
        else
            table_add_cell(table, "%u", place->lines);
        g_autofree char *tests = all->tests ? report_former_tests(report, place) : NULL;
        if (tests)
            table_add_cell(table, "%s", tests);
        table_add_cell(table, "%s", *place->function ? place->function : "-");
    }
    page_table(page, table);
}

/* ---- The patch ---- */

static void write_patch_files(const Report *report, const Page *page) {
    const PatchCoverage *patch = report->patch;
    guint shown = rows_shown(report, patch->files->len);
    g_autoptr(Table) table = table_new();
    table_add_column(table, COLUMN_NAME, "Changed file");
    table_add_column(table, COLUMN_NUMBER, "Lines");
    for (guint i = 0; i < shown; i++) {
        const PatchFile *file = &g_array_index(patch->files, PatchFile, i);
        table_add_cell(table, "%s", path_from(patch->root, file->path));
        table_add_share(table, file->lines);
    }
    table_mark_total(table);
    if (shown < patch->files->len)
        table_add_cell(table, "PATCH, with %u more", patch->files->len - shown);
    else
        table_add_cell(table, "PATCH");
    table_add_share(table, patch->lines);
    page_table(page, table);
}

static void write_own_tests(const Report *report, const Page *page) {
    const PatchCoverage *patch = report->patch;
    if (patch->own_tests->len == 0) {
        page_sentence(page, "No test of the job is known to be added or changed by the patch.");
        return;
    }
    g_autoptr(GPtrArray) notes = notes_new();
    notes_add(notes, patch->own_tests,
              "The patch's own tests reach %" G_GUINT64_FORMAT " of its %" G_GUINT64_FORMAT
              " lines. They are",
              patch->own_lines, patch->lines.count);
    page_notes(page, notes);
    write_places(report, page, "Changed lines that only other tests reach", patch->by_others,
                 patch->root);
}

static void write_patch(const Report *report, const Page *page) {
    const PatchCoverage *patch = report->patch;
    if (patch->lines.count == 0)
        page_sentence(page, "No new or changed line has counted code.");
    else
        write_patch_files(report, page);
    page_notes(page, patch->notes);
    write_places(report, page, "Changed lines that no test ran", patch->missed, patch->root);
    write_places(report, page, "Branches taken only one way", patch->one_way, patch->root);
    if (patch->own_tests && patch->lines.count > 0)
        write_own_tests(report, page);
}

/* ---- The comparison ---- */

static void write_totals(const Report *report, const Page *page) {
    Shares before = report->comparison->before;
    Shares now = report->comparison->now;
    g_autoptr(Table) table = table_new();
    table_add_column(table, COLUMN_WORDS, "Total");
    table_add_column(table, COLUMN_NUMBER, "Before");
    table_add_column(table, COLUMN_NUMBER, "Now");
    table_add_column(table, COLUMN_NUMBER, "Points");
    for (Measure measure = 0; measure < MEASURES; measure++) {
        if (before.of[measure].count == 0 && now.of[measure].count == 0)
            continue;
        table_add_cell(table, "%s", measure_titles[measure]);
        table_add_share(table, before.of[measure]);
        table_add_share(table, now.of[measure]);
        if (before.of[measure].count == 0 || now.of[measure].count == 0)
            table_add_cell(table, "-");
        else
            table_add_cell(table, "%+.2f",
                           share_percent(now.of[measure]) - share_percent(before.of[measure]));
    }
    page_table(page, table);
}

static char *count_changes(const char *things, const GArray *changes, guint shown) {
    guint counts[G_N_ELEMENTS(change_words)] = {0};
    for (guint i = 0; i < changes->len; i++)
        counts[g_array_index(changes, Change, i).kind]++;
    GString *text = g_string_new(things);
    for (size_t kind = 0; kind < G_N_ELEMENTS(counts); kind++)
        g_string_append_printf(text, "%s %u %s", kind ? "," : ":", counts[kind],
                               change_words[kind]);
    if (shown < changes->len)
        g_string_append_printf(text, ". The first %u", shown);
    return g_string_free(g_string_append_c(text, shown ? ':' : '.'), FALSE);
}

static void write_changes(const Report *report, const Page *page, bool of_functions) {
    const GArray *changes =
        of_functions ? report->comparison->functions : report->comparison->files;
    if (!changes)
        return;
    guint shown = rows_shown(report, changes->len);
    g_autofree char *counts = count_changes(of_functions ? "Functions" : "Files", changes, shown);
    page_sentence(page, "%s", counts);
    if (shown == 0)
        return;
    g_autoptr(Table) table = table_new();
    table_add_column(table, COLUMN_WORDS, "Change");
    table_add_column(table, COLUMN_WORDS, "In");
    table_add_column(table, COLUMN_NUMBER, "Before");
    table_add_column(table, COLUMN_NUMBER, "Now");
    table_add_column(table, COLUMN_NAME, "File");
    if (of_functions)
        table_add_column(table, COLUMN_NAME, "Function");
    for (guint i = 0; i < shown; i++) {
        const Change *change = &g_array_index(changes, Change, i);
        table_add_cell(table, "%s", change_words[change->kind]);
        table_add_cell(table, "%s", measure_keys[change->measure]);
        table_add_share(table, change->before);
        table_add_share(table, change->now);
        table_add_cell(table, "%s", path_from(report->root, change->path));
        if (of_functions)
            table_add_cell(table, "%s", change->function);
    }
    page_table(page, table);
}

static void write_tests(const Comparison *comparison, const Page *page) {
    g_autoptr(GPtrArray) notes = notes_new();
    notes_add(notes, comparison->added_tests, "Tests added (%u)", comparison->added_tests->len);
    notes_add(notes, comparison->removed_tests, "Tests removed (%u)",
              comparison->removed_tests->len);
    page_notes(page, notes);
}

static void write_lines(const Report *report, const Page *page) {
    const Comparison *comparison = report->comparison;
    page_sentence(page,
                  "Written lines: %" G_GUINT64_FORMAT " lost, %" G_GUINT64_FORMAT
                  " gained, %" G_GUINT64_FORMAT " new without a test.",
                  places_count_lines(comparison->lost), comparison->gained,
                  places_count_lines(comparison->untested));
    write_places(report, page, "Untouched lines that no longer run", comparison->lost,
                 report->root);
    if (!report->patch) /* which has listed them */
        write_places(report, page, "New lines without a test", comparison->untested, report->root);
}

static void write_comparison(const Report *report, const Page *page) {
    const Comparison *comparison = report->comparison;
    if (comparison->is_by_tests)
        page_sentence(page, "This job ran fewer tests, so it is compared with what the same tests "
                            "reached before.");
    write_totals(report, page);
    g_autoptr(GPtrArray) dropped = notes_new();
    notes_add(dropped, comparison->dropped,
              "No test runs these any more, so the %" G_GUINT64_FORMAT
              " lines that ran only in them count as lost",
              comparison->dropped_lines);
    page_notes(page, dropped);
    page_notes(page, comparison->notes);
    write_tests(comparison, page);
    if (comparison->has_lines)
        write_lines(report, page);
    write_changes(report, page, false);
    write_changes(report, page, true);
}

/* ---- The whole ---- */

static void write_doubts(const Report *report, const Page *page) {
    if (report->now->incomplete)
        page_sentence(page, "The job is INCOMPLETE, so its figures may be too low.");
    if (report->before && report->before->incomplete)
        page_sentence(page, "The earlier job is INCOMPLETE, so a gain may be none.");
}

static void write_labels(const Report *report, const Page *page) {
    page_label(page, "Job:", report->now->title);
    if (report->before)
        page_label(page, "Before:", report->before->title);
    page_label(page, "Sources:", report->root);
}

static void write_never_run(const Report *report, const Page *page) {
    if (report->never_run && report->never_run->len == 0)
        page_sentence(page, "Every written function ran.");
    else if (report->never_run)
        write_places(report, page, "The largest functions that never ran", report->never_run,
                     report->root);
}

void report_write_text(const Report *report, FILE *out) {
    const Page *page = &(Page){out, PAGE_TEXT, 0};
    write_labels(report, page);
    write_doubts(report, page);
    page_notes(page, report->now->notes);
    folder_table_write(report->now, report->depth, report->with_files, page);
    write_never_run(report, page);
    if (report->comparison)
        write_comparison(report, page);
    if (report->patch)
        write_patch(report, page);
}

void report_write_notes(const Report *report, FILE *out) {
    const Page *page = &(Page){out, PAGE_TEXT, 0};
    page_notes(page, report->now->notes);
    if (report->comparison)
        page_notes(page, report->comparison->notes);
    if (report->patch)
        page_notes(page, report->patch->notes);
}

static char *patch_heading(Share lines) {
    if (lines.count == 0)
        return g_strdup("Patch coverage: no lines");
    return g_strdup_printf("Patch coverage: %.2f%% (%" G_GUINT64_FORMAT " of %" G_GUINT64_FORMAT
                           " lines)",
                           share_percent(lines), lines.covered, lines.count);
}

static char *total_heading(const Figures *figures) {
    Share all = figures_total(figures).of[MEASURE_LINES];
    Share written = figures_total_of(figures, false).of[MEASURE_LINES];
    if (written.count == all.count || written.count == 0)
        return g_strdup_printf("Coverage: %.2f%% of lines", share_percent(all));
    return g_strdup_printf("Coverage: %.2f%% of written lines, %.2f%% with generated ones",
                           share_percent(written), share_percent(all));
}

static void write_markdown(const Report *report, const Page *page) {
    if (report->patch) {
        g_autofree char *heading = patch_heading(report->patch->lines);
        page_heading(page, heading);
        write_doubts(report, page);
        write_patch(report, page);
    }
    g_autofree char *heading = total_heading(report->now);
    page_heading(page, heading);
    write_labels(report, page);
    if (!report->patch)
        write_doubts(report, page);
    page_notes(page, report->now->notes);
    if (report->comparison)
        write_comparison(report, page);
    bool folds = report->patch || report->comparison;
    if (folds)
        page_fold(page, "By folder");
    folder_table_write(report->now, report->depth, report->with_files, page);
    if (folds)
        page_end_fold(page);
    write_never_run(report, page);
}

bool report_write_markdown(const Report *report, FILE *out, GError **error) {
    for (guint rows = 0;; rows = rows ? rows * 3 / 4 : FEWER_ROWS) {
        g_autofree char *text = NULL;
        size_t size;
        FILE *memory = open_memstream(&text, &size);
        if (memory)
            write_markdown(report, &(Page){memory, PAGE_MARKDOWN, rows});
        if (!memory || fclose(memory) != 0)
            return fail_errno(error, "cannot make the Markdown");
        if (size <= LONGEST_COMMENT || rows == 1) {
            fwrite(text, 1, size, out);
            return true;
        }
    }
}
