#include "coverage/report/checkouts.h"

#include <string.h>

/* From a file's own name to its path, or to NULL if several have that name. */
static GHashTable *paths_by_name(const GPtrArray *files) {
    GHashTable *paths = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < files->len; i++) {
        char *path = ((const FileFigures *)files->pdata[i])->path;
        char *name = strrchr(path, '/');
        g_hash_table_insert(paths, name, g_hash_table_contains(paths, name) ? NULL : path);
    }
    return paths;
}

/* "FROM\nTO": what is left of two paths without the folders and name that both end with. */
static char *move_between(const char *from, const char *to) {
    int from_size = (int)strlen(from);
    int to_size = (int)strlen(to);
    for (int i = from_size - 1, j = to_size - 1; i >= 0 && j >= 0 && from[i] == to[j]; i--, j--) {
        if (from[i] == '/') {
            from_size = i;
            to_size = j;
        }
    }
    return g_strdup_printf("%.*s\n%.*s", MAX(from_size, 1), from, MAX(to_size, 1), to);
}

/* Each file whose name is unique on both sides votes for the move that would explain it. */
char *checkouts_align(Figures *before, const Figures *now) {
    g_autoptr(GPtrArray) files = figures_list(before);
    g_autoptr(GPtrArray) later_files = figures_list(now);
    g_autoptr(GHashTable) earlier = paths_by_name(files);
    g_autoptr(GHashTable) later = paths_by_name(later_files);
    g_autoptr(GHashTable) votes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_auto(GStrv) winner = NULL;
    guint most = 0;
    guint unmoved = 0;
    for (guint i = 0; i < files->len; i++) {
        const char *from = ((const FileFigures *)files->pdata[i])->path;
        const char *to = g_hash_table_lookup(later, strrchr(from, '/'));
        if (g_tree_lookup(now->files, from)) {
            unmoved++;
        } else if (to && g_hash_table_lookup(earlier, strrchr(from, '/'))) {
            char *move = move_between(from, to);
            guint count = GPOINTER_TO_UINT(g_hash_table_lookup(votes, move)) + 1;
            if (count > most) {
                most = count;
                g_strfreev(winner);
                winner = g_strsplit(move, "\n", 2);
            }
            g_hash_table_insert(votes, move, GUINT_TO_POINTER(count));
        }
    }
    if (!winner || most <= unmoved)
        return NULL;
    figures_move(before, winner[0], winner[1]);
    return g_strdup_printf("the earlier job's %s is taken to be %s", winner[0], winner[1]);
}
