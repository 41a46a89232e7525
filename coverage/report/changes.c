#include "coverage/report/changes.h"

#include "coverage/query/function_query.h"
#include "shared/base/order.h"

#include <stdlib.h>
#include <string.h>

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

GArray *changes_of_files(const Figures *before, const Figures *now) {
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

GArray *changes_of_functions(const Figures *before, const Figures *now) {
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
