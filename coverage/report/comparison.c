#include "coverage/report/comparison.h"

#include "coverage/query/function_query.h"
#include "shared/base/order.h"

#include <stdlib.h>
#include <string.h>

/* ---- Checkouts ---- */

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
char *comparison_align(Figures *before, const Figures *now) {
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

/* ---- Changes ---- */

static void change_clear(void *change) {
    g_free(((Change *)change)->function);
}

static GArray *change_array_new(void) {
    GArray *changes = g_array_new(FALSE, FALSE, sizeof(Change));
    g_array_set_clear_func(changes, change_clear);
    return changes;
}

/* Sets its kind. False if it is no change. */
static bool judge(Change *change) {
    if (change->before.count == 0 || change->now.count == 0) {
        change->kind = change->now.count ? CHANGE_NEW : CHANGE_GONE;
        return change->before.count != change->now.count;
    }
    double rise = share_percent(change->now) - share_percent(change->before);
    change->kind = rise < 0 ? CHANGE_LOST : CHANGE_GAINED;
    return rise != 0;
}

/* What was missed and now is not, or the other way round. */
static int64_t size_of(const Change *change) {
    return llabs((int64_t)(change->now.count - change->now.covered) -
                 (int64_t)(change->before.count - change->before.covered));
}

static int compare_names(const void *first, const void *second) {
    const Change *a = first;
    const Change *b = second;
    int order = strcmp(a->path, b->path);
    return order ? order : g_strcmp0(a->function, b->function);
}

static int compare_importance(const void *first, const void *second) {
    const Change *a = first;
    const Change *b = second;
    int order = ORDER(a->kind, b->kind);
    order = order ? order : ORDER(size_of(b), size_of(a));
    return order ? order : compare_names(a, b);
}

/* Either may be NULL. */
typedef void PairVisitor(const char *path, const FileFigures *before, const FileFigures *now,
                         GArray *changes);

static GArray *visit_pairs(const Figures *before, const Figures *now, PairVisitor *visit) {
    GArray *changes = change_array_new();
    for (GTreeNode *node = g_tree_node_first(now->files); node; node = g_tree_node_next(node))
        visit(g_tree_node_key(node), g_tree_lookup(before->files, g_tree_node_key(node)),
              g_tree_node_value(node), changes);
    for (GTreeNode *node = g_tree_node_first(before->files); node; node = g_tree_node_next(node))
        if (!g_tree_lookup(now->files, g_tree_node_key(node)))
            visit(g_tree_node_key(node), g_tree_node_value(node), NULL, changes);
    return changes;
}

static void compare_file(const char *path, const FileFigures *before, const FileFigures *now,
                         GArray *changes) {
    for (Measure measure = 0; measure < MEASURES; measure++) {
        Change change = {.path = path,
                         .measure = measure,
                         .before = before ? before->shares.of[measure] : (Share){0},
                         .now = now ? now->shares.of[measure] : (Share){0}};
        /* A file's first branch does not make it a new file. */
        bool comparable = !before || !now || (change.before.count && change.now.count);
        if (comparable && judge(&change)) {
            g_array_append_val(changes, change);
            return;
        }
    }
}

GArray *comparison_of_files(const Figures *before, const Figures *now) {
    GArray *changes = visit_pairs(before, now, compare_file);
    g_array_sort(changes, compare_importance);
    return changes;
}

/* ---- Functions ---- */

static Share regions_of(const FileFigures *file, const char *function) {
    const Share *share = file ? g_hash_table_lookup(file->functions, function) : NULL;
    return share ? *share : (Share){0};
}

static void compare_functions(const char *path, const FileFigures *before, const FileFigures *now,
                              GArray *changes) {
    const FileFigures *sides[] = {now, before};
    for (size_t side = 0; side < G_N_ELEMENTS(sides); side++) {
        if (!sides[side])
            continue;
        GHashTableIter functions;
        g_hash_table_iter_init(&functions, sides[side]->functions);
        for (void *name; g_hash_table_iter_next(&functions, &name, NULL);) {
            Change change = {.path = path,
                             .measure = MEASURE_REGIONS,
                             .before = regions_of(before, name),
                             .now = regions_of(now, name)};
            if ((side == 0 || change.now.count == 0) && judge(&change)) {
                change.function = function_plain_name(name);
                g_array_append_val(changes, change);
            }
        }
    }
}

GArray *comparison_of_functions(const Figures *before, const Figures *now) {
    g_autoptr(GArray) symbols = visit_pairs(before, now, compare_functions);
    g_array_sort(symbols, compare_names);
    const Change *each = (const Change *)symbols->data;
    GArray *changes = change_array_new();
    for (guint i = 0; i < symbols->len;) {
        Change change = each[i++];
        for (; i < symbols->len && compare_names(&change, &each[i]) == 0; i++) {
            change.before.covered += each[i].before.covered;
            change.before.count += each[i].before.count;
            change.now.covered += each[i].now.covered;
            change.now.count += each[i].now.count;
        }
        if (judge(&change)) {
            change.function = g_strdup(change.function);
            g_array_append_val(changes, change);
        }
    }
    g_array_sort(changes, compare_importance);
    return changes;
}
