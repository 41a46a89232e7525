#include "coverage/report/folders.h"

#include <string.h>

int common_folder_length(const char *a, const char *b) {
    int length = 0;
    for (int i = 0; a[i] && a[i] == b[i]; i++)
        if (a[i] == '/')
            length = i + 1;
    return length;
}

/* The files are sorted, so those of a folder are neighbours. */
static void add_rows(GArray *rows, FileFigures *const *files, guint count, int start, int depth) {
    for (guint first = 0, end = 0; first < count; first = end) {
        const char *path = files[first]->path;
        FolderRow row = {.path = path, .depth = depth, .is_file = !strchr(path + start, '/')};
        do
            shares_add(&row.shares, &files[end++]->shares);
        while (end < count && common_folder_length(path, files[end]->path) > start);
        if (row.shares.of[MEASURE_REGIONS].count == 0 && row.shares.of[MEASURE_LINES].count == 0)
            continue;
        row.length =
            row.is_file ? (int)strlen(path) : common_folder_length(path, files[end - 1]->path);
        g_array_append_val(rows, row);
        if (!row.is_file)
            add_rows(rows, files + first, end - first, row.length, depth + 1);
    }
}

GArray *folder_rows(const GPtrArray *files, int root_length) {
    GArray *rows = g_array_new(FALSE, FALSE, sizeof(FolderRow));
    add_rows(rows, (FileFigures *const *)files->pdata, files->len, root_length, 1);
    return rows;
}
