/* Labelled lines and tables, written for a terminal or as Markdown. A name stays text in both. */
#pragma once

#include "coverage/engine/measures.h"

#include <glib.h>
#include <stdbool.h>
#include <stdio.h>

typedef enum {
    PAGE_TEXT,
    PAGE_MARKDOWN,
} PageStyle;

typedef struct {
    FILE *out;
    PageStyle style;
    guint most_rows; /* of a table, besides its totals; 0 for all */
} Page;

void page_heading(const Page *page, const char *words);
void page_sentence(const Page *page, const char *format, ...) G_GNUC_PRINTF(2, 3);
void page_label(const Page *page, const char *label, const char *name);
void page_notes(const Page *page, const GPtrArray *notes); /* of Note, each with its first names */

/* In Markdown, what lies between the two is folded away. */
void page_fold(const Page *page, const char *words);
void page_end_fold(const Page *page);

typedef enum {
    COLUMN_WORDS,
    COLUMN_NUMBER,
    COLUMN_NAME, /* the only kind that may hold outside text */
} ColumnKind;

typedef struct Table Table;

Table *table_new(void);
void table_free(Table *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Table, table_free)

/* All columns come first, then the cells row by row. */
void table_add_column(Table *table, ColumnKind kind, const char *heading);
void table_add_cell(Table *table, const char *format, ...) G_GNUC_PRINTF(2, 3);
void table_add_share(Table *table, Share share);
void table_mark_total(Table *table); /* the row that comes next is never cut */

void page_table(const Page *page, const Table *table);
