#include "coverage/report/page.h"

#include "shared/profile/names.h"

enum {
    LONGEST_MARKDOWN_NAME = 160 /* in characters, since a pull request's comment has a limit */
};

struct Table {
    GArray *kinds;
    GPtrArray *cells; /* the headings are the first row */
};

/* A code span, in which nothing is markup, a mention or a link. */
static void write_code(FILE *out, const char *name, bool in_table) {
    long length = g_utf8_strlen(name, -1);
    g_autoptr(GString) text = g_string_new(name);
    if (length > LONGEST_MARKDOWN_NAME) {
        gssize start = g_utf8_offset_to_pointer(name, LONGEST_MARKDOWN_NAME / 2) - name;
        gssize end = g_utf8_offset_to_pointer(name, length - (LONGEST_MARKDOWN_NAME / 2)) - name;
        g_string_insert(g_string_erase(text, start, end - start), start, "…");
    }
    if (in_table)
        g_string_replace(text, "|", "\\|", 0);
    g_autoptr(GString) fence = g_string_new("`");
    while (strstr(text->str, fence->str))
        g_string_append_c(fence, '`');
    const char *gap = fence->len > 1 ? " " : "";
    fprintf(out, "%s%s%s%s%s", fence->str, gap, text->str, gap, fence->str);
}

void page_heading(const Page *page, const char *words) {
    if (page->style == PAGE_MARKDOWN)
        fprintf(page->out, "### %s\n\n", words);
}

void page_sentence(const Page *page, const char *words) {
    fprintf(page->out, "\n%s\n", words);
}

void page_label(const Page *page, const char *label, const char *name) {
    g_autofree char *text = name_text(bytes_of_text(name));
    if (page->style == PAGE_TEXT) {
        fprintf(page->out, "%-10s%s\n", label, text);
        return;
    }
    fprintf(page->out, "- %s ", label);
    write_code(page->out, text, false);
    fputc('\n', page->out);
}

Table *table_new(void) {
    Table *table = g_new(Table, 1);
    *table = (Table){g_array_new(FALSE, FALSE, sizeof(ColumnKind)),
                     g_ptr_array_new_with_free_func(g_free)};
    return table;
}

void table_free(Table *table) {
    g_array_unref(table->kinds);
    g_ptr_array_unref(table->cells);
    g_free(table);
}

void table_add_column(Table *table, ColumnKind kind, const char *heading) {
    g_array_append_val(table->kinds, kind);
    table_add_cell(table, "%s", heading);
}

void table_add_cell(Table *table, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_ptr_array_add(table->cells, name_text(bytes_of_text(text)));
}

static ColumnKind kind_of(const Table *table, guint cell) {
    g_assert(table->kinds->len > 0);
    return g_array_index(table->kinds, ColumnKind, cell % table->kinds->len);
}

static void write_text_table(FILE *out, const Table *table) {
    guint columns = table->kinds->len;
    g_autofree long *widths = g_new0(long, columns);
    for (guint i = 0; i < table->cells->len; i++)
        widths[i % columns] = MAX(widths[i % columns], g_utf8_strlen(table->cells->pdata[i], -1));
    for (guint i = 0; i < table->cells->len; i++) {
        const char *cell = table->cells->pdata[i];
        int padding = (int)(widths[i % columns] - g_utf8_strlen(cell, -1));
        bool last = (i + 1) % columns == 0;
        if (kind_of(table, i) == COLUMN_NUMBER)
            fprintf(out, "%*s%s", padding, "", cell);
        else
            fprintf(out, "%s%*s", cell, last ? 0 : padding, "");
        fputs(last ? "\n" : "   ", out);
    }
}

static void write_markdown_table(FILE *out, const Table *table) {
    guint columns = table->kinds->len;
    for (guint i = 0; i < table->cells->len; i++) {
        fputs("| ", out);
        if (i >= columns && kind_of(table, i) == COLUMN_NAME)
            write_code(out, table->cells->pdata[i], true);
        else
            fputs(table->cells->pdata[i], out);
        fputs((i + 1) % columns ? " " : " |\n", out);
        if (i + 1 != columns)
            continue;
        for (guint column = 0; column < columns; column++)
            fputs(kind_of(table, column) == COLUMN_NUMBER ? "|--:" : "|---", out);
        fputs("|\n", out);
    }
}

void page_table(const Page *page, const Table *table) {
    fputc('\n', page->out);
    (page->style == PAGE_TEXT ? write_text_table : write_markdown_table)(page->out, table);
}
