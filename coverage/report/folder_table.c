#include "coverage/report/folder_table.h"

#include "coverage/report/folders.h"

enum {
    ROWS_ON_SCREEN = 40,
    GENERATED_ROWS = 10,
};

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

static Detail choose_detail(Detail asked, const GArray *rows, guint room) {
    if (asked.depth > 0)
        return asked;
    if (asked.with_files || rows->len <= room)
        return (Detail){G_MAXINT, true};
    int depth = 1;
    while (depth < ROWS_ON_SCREEN && count_shown(rows, (Detail){depth + 1, false}) <= room)
        depth++;
    return (Detail){depth, false};
}

static void add_shares(Table *table, const Shares *shares, const Shares *total) {
    for (Measure measure = 0; measure < MEASURES; measure++)
        if (total->of[measure].count > 0)
            table_add_share(table, shares->of[measure]);
}

static void add_total(Table *table, const char *name, Shares shares, const Shares *total) {
    table_mark_total(table);
    table_add_cell(table, "%s", name);
    add_shares(table, &shares, total);
}

static void add_folders(Table *table, const Figures *figures, bool generated, Detail asked) {
    g_autoptr(GPtrArray) all = figures_list(figures);
    g_autoptr(GPtrArray) files = g_ptr_array_new();
    for (guint i = 0; i < all->len; i++)
        if (((const FileFigures *)all->pdata[i])->is_generated == generated)
            g_ptr_array_add(files, all->pdata[i]);
    g_autofree char *root = figures_root(figures);
    int root_length = (int)strlen(root);
    g_autoptr(GArray) rows = folder_rows(files, root_length);
    Detail detail = choose_detail(asked, rows, generated ? GENERATED_ROWS : ROWS_ON_SCREEN);
    Shares total = figures_total(figures);
    for (guint i = 0; i < rows->len; i++) {
        const FolderRow *row = &g_array_index(rows, FolderRow, i);
        if (is_shown(row, detail)) {
            table_add_cell(table, "%.*s", row->length - root_length, row->path + root_length);
            add_shares(table, &row->shares, &total);
        }
    }
}

void folder_table_write(const Figures *figures, int depth, bool with_files, const Page *page) {
    Shares total = figures_total(figures);
    Shares generated = figures_total_of(figures, true);
    g_autoptr(Table) table = table_new();
    table_add_column(table, COLUMN_NAME, "Path");
    for (Measure measure = 0; measure < MEASURES; measure++)
        if (total.of[measure].count > 0)
            table_add_column(table, COLUMN_NUMBER, measure_titles[measure]);
    add_folders(table, figures, false, (Detail){depth, with_files});
    if (generated.of[MEASURE_LINES].count > 0) {
        add_total(table, "WRITTEN", figures_total_of(figures, false), &total);
        add_folders(table, figures, true, (Detail){depth, with_files});
        add_total(table, "GENERATED", generated, &total);
    }
    add_total(table, "TOTAL", total, &total);
    page_table(page, table);
}
