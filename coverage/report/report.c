#include "coverage/report/report.h"

#include "coverage/report/comparison.h"
#include "coverage/report/folders.h"

#include <string.h>

enum {
    ROWS_ON_SCREEN = 40
};

static const char *const change_words[] = {"lost", "new", "gained", "gone"};

static void add_share(Table *table, Share share) {
    if (share.count == 0)
        table_add_cell(table, "-");
    else
        table_add_cell(table, "%" G_GUINT64_FORMAT "/%" G_GUINT64_FORMAT " %6.2f%%", share.covered,
                       share.count, share_percent(share));
}

/* ---- By folder ---- */

typedef struct {
    int depth;
    bool with_files;
} Detail;

static bool is_shown(const FolderRow *row, Detail detail) {
    return row->depth <= detail.depth && (detail.with_files || !row->is_file);
}

static guint count_shown(const GArray *rows, Detail detail) {
    guint count = 0;
    for (guint i = 0; i < rows->len; i++)
        count += is_shown(&g_array_index(rows, FolderRow, i), detail);
    return count;
}

static Detail choose_detail(const Report *report, const GArray *rows) {
    if (report->depth > 0)
        return (Detail){report->depth, report->with_files};
    if (report->with_files || rows->len <= ROWS_ON_SCREEN)
        return (Detail){G_MAXINT, true};
    int depth = 1;
    while (depth < ROWS_ON_SCREEN &&
           count_shown(rows, (Detail){depth + 1, false}) <= ROWS_ON_SCREEN)
        depth++;
    return (Detail){depth, false};
}

static void add_shares(Table *table, const Shares *shares, const Shares *total) {
    for (Measure measure = 0; measure < MEASURES; measure++)
        if (total->of[measure].count > 0)
            add_share(table, shares->of[measure]);
}

static void write_folders(const Report *report, const Page *page, int root_length) {
    g_autoptr(GArray) rows = folder_rows(report->now, root_length);
    Detail detail = choose_detail(report, rows);
    Shares total = figures_total(report->now);
    g_autoptr(Table) table = table_new();
    table_add_column(table, COLUMN_NAME, "Path");
    for (Measure measure = 0; measure < MEASURES; measure++)
        if (total.of[measure].count > 0)
            table_add_column(table, COLUMN_NUMBER, measure_titles[measure]);
    for (guint i = 0; i < rows->len; i++) {
        const FolderRow *row = &g_array_index(rows, FolderRow, i);
        if (is_shown(row, detail)) {
            table_add_cell(table, "%.*s", row->length - root_length, row->path + root_length);
            add_shares(table, &row->shares, &total);
        }
    }
    table_add_cell(table, "TOTAL");
    add_shares(table, &total, &total);
    page_table(page, table);
}

/* ---- The comparison ---- */

static void write_totals(const Report *report, const Page *page) {
    Shares before = figures_total(report->before);
    Shares now = figures_total(report->now);
    g_autoptr(Table) table = table_new();
    table_add_column(table, COLUMN_WORDS, "Total");
    table_add_column(table, COLUMN_NUMBER, "Before");
    table_add_column(table, COLUMN_NUMBER, "Now");
    table_add_column(table, COLUMN_NUMBER, "Points");
    for (Measure measure = 0; measure < MEASURES; measure++) {
        if (before.of[measure].count == 0 && now.of[measure].count == 0)
            continue;
        table_add_cell(table, "%s", measure_titles[measure]);
        add_share(table, before.of[measure]);
        add_share(table, now.of[measure]);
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

static void write_changes(const Report *report, const Page *page, bool of_functions,
                          const char *root) {
    const GArray *changes = of_functions ? report->changed_functions : report->changed_files;
    guint shown = report->top ? MIN(changes->len, (guint)report->top) : changes->len;
    g_autofree char *counts = count_changes(of_functions ? "Functions" : "Files", changes, shown);
    page_sentence(page, counts);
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
        add_share(table, change->before);
        add_share(table, change->now);
        table_add_cell(table, "%s",
                       change->path + (g_str_has_prefix(change->path, root) ? strlen(root) : 0));
        if (of_functions)
            table_add_cell(table, "%s", change->function);
    }
    page_table(page, table);
}

/* ---- The whole ---- */

static void write_head(const Report *report, const Page *page, const char *root) {
    g_autofree char *heading = g_strdup_printf(
        "Coverage: %.2f%% of lines", share_percent(figures_total(report->now).of[MEASURE_LINES]));
    page_heading(page, heading);
    page_label(page, "Job:", report->now->title);
    if (report->before)
        page_label(page, "Before:", report->before->title);
    page_label(page, "Sources:", root);
    if (report->now->incomplete)
        page_sentence(page, "The job is INCOMPLETE, so its figures may be too low.");
    if (report->before && report->before->incomplete)
        page_sentence(page, "The earlier job is INCOMPLETE, so a gain may be none.");
}

void report_write(const Report *report, const Page *page) {
    const char *first = g_tree_node_key(g_tree_node_first(report->now->files));
    const char *last = g_tree_node_key(g_tree_node_last(report->now->files));
    int root_length = common_folder_length(first, last);
    g_autofree char *root = g_strndup(first, (size_t)root_length);
    write_head(report, page, root);
    write_folders(report, page, root_length);
    if (!report->before)
        return;
    write_totals(report, page);
    write_changes(report, page, false, root);
    write_changes(report, page, true, root);
}
