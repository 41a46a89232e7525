#include "coverage/report/page.h"

#include "coverage/report/notes.h"
#include "shared/profile/names.h"

enum {
    LONGEST_MARKDOWN_NAME = 160, /* in characters, since a pull request's comment has a limit */
    NAMES_IN_NOTE = 5,
};

struct Table {
    GArray *kinds;
    GPtrArray *cells;   /* the headings are the first row */
    GHashTable *totals; /* the places of their first cells */
};

/* A code span, in which nothing is markup, a mention or a link. */
static void write_code(FILE *out, const char *name, bool in_table) {
    long length = g_utf8_strlen(name, -1);
    if (length == 0)
        return;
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
        fprintf(page->out, "%s### %s\n\n", ftell(page->out) > 0 ? "\n" : "", words);
}

void page_sentence(const Page *page, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *words = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    fprintf(page->out, "\n%s\n", words);
}

void page_notes(const Page *page, const GPtrArray *notes) {
    for (guint i = 0; i < notes->len; i++) {
        const Note *note = notes->pdata[i];
        guint count = note->names ? note->names->len : 0;
        fprintf(page->out, "\n%s", note->words);
        for (guint k = 0; k < MIN(count, NAMES_IN_NOTE); k++) {
            g_autofree char *name = name_text(bytes_of_text(note->names->pdata[k]));
            fputs(k ? ", " : ": ", page->out);
            if (page->style == PAGE_MARKDOWN)
                write_code(page->out, name, false);
            else
                fputs(name, page->out);
        }
        if (count > NAMES_IN_NOTE)
            fprintf(page->out, " and %u more", count - NAMES_IN_NOTE);
        fputs(count ? "\n" : ".\n", page->out);
    }
}

void page_fold(const Page *page, const char *words) {
    if (page->style == PAGE_MARKDOWN)
        fprintf(page->out, "\n<details><summary>%s</summary>\n", words);
}

void page_end_fold(const Page *page) {
    if (page->style == PAGE_MARKDOWN)
        fputs("\n</details>\n", page->out);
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
                     g_ptr_array_new_with_free_func(g_free), g_hash_table_new(NULL, NULL)};
    return table;
}

void table_free(Table *table) {
    g_array_unref(table->kinds);
    g_ptr_array_unref(table->cells);
    g_hash_table_unref(table->totals);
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

void table_add_share(Table *table, Share share) {
    if (share.count == 0)
        table_add_cell(table, "-");
    else
        table_add_cell(table, "%" G_GUINT64_FORMAT "/%" G_GUINT64_FORMAT " %6.2f%%", share.covered,
                       share.count, share_percent(share));
}

void table_mark_total(Table *table) {
    g_hash_table_add(table->totals, GUINT_TO_POINTER(table->cells->len));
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
    guint columns = table->kinds->len;
    g_autoptr(GPtrArray) cells = g_ptr_array_new();
    guint cut = 0;
    for (guint row = 0; row * columns < table->cells->len; row++) {
        bool is_shown = !page->most_rows || row <= page->most_rows ||
                        g_hash_table_contains(table->totals, GUINT_TO_POINTER(row * columns));
        cut += !is_shown;
        for (guint i = 0; is_shown && i < columns; i++)
            g_ptr_array_add(cells, table->cells->pdata[(row * columns) + i]);
    }
    fputc('\n', page->out);
    (page->style == PAGE_TEXT ? write_text_table : write_markdown_table)(
        page->out, &(Table){.kinds = table->kinds, .cells = cells});
    if (cut > 0)
        page_sentence(page, "%u rows are left out, to fit a comment.", cut);
}
