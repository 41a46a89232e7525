#include "coverage/report/figures.h"

#include "coverage/report/folders.h"
#include "coverage/report/notes.h"
#include "shared/base/json.h"
#include "shared/base/order.h"

#include <string.h>

enum {
    SAVED_VERSION = 1
};

/* ---- Files ---- */

static void file_free(void *data) {
    FileFigures *file = data;
    g_free(file->path);
    g_hash_table_unref(file->functions);
    g_free(file);
}

Figures *figures_new(const char *title, bool incomplete) {
    Figures *figures = g_new(Figures, 1);
    *figures = (Figures){.title = g_strdup(title),
                         .incomplete = incomplete,
                         .files = g_tree_new_full(compare_string_keys, NULL, NULL, file_free),
                         .notes = notes_new()};
    return figures;
}

void figures_free(Figures *figures) {
    if (!figures)
        return;
    g_free(figures->title);
    g_tree_unref(figures->files);
    json_decref(figures->narrowed_by);
    g_ptr_array_unref(figures->notes);
    g_free(figures);
}

FileFigures *figures_file(Figures *figures, const char *path) {
    FileFigures *file = g_tree_lookup(figures->files, path);
    if (file)
        return file;
    file = g_new0(FileFigures, 1);
    file->path = g_strdup(path);
    file->functions = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_tree_insert(figures->files, file->path, file);
    return file;
}

GPtrArray *figures_list(const Figures *figures) {
    GPtrArray *files = g_ptr_array_new();
    for (GTreeNode *node = g_tree_node_first(figures->files); node; node = g_tree_node_next(node))
        g_ptr_array_add(files, g_tree_node_value(node));
    return files;
}

Shares figures_total(const Figures *figures) {
    Shares total = {0};
    for (GTreeNode *node = g_tree_node_first(figures->files); node; node = g_tree_node_next(node))
        shares_add(&total, &((const FileFigures *)g_tree_node_value(node))->shares);
    return total;
}

Shares figures_total_of(const Figures *figures, bool generated) {
    Shares total = {0};
    for (GTreeNode *node = g_tree_node_first(figures->files); node; node = g_tree_node_next(node)) {
        const FileFigures *file = g_tree_node_value(node);
        if (file->is_generated == generated)
            shares_add(&total, &file->shares);
    }
    return total;
}

char *figures_root(const Figures *figures) {
    const char *first = g_tree_node_key(g_tree_node_first(figures->files));
    const char *last = g_tree_node_key(g_tree_node_last(figures->files));
    return g_strndup(first, (size_t)common_folder_length(first, last));
}

void figures_restrict(Figures *figures, const Scope *scope) {
    g_autoptr(GPtrArray) files = figures_list(figures);
    for (guint i = 0; i < files->len; i++) {
        const FileFigures *file = files->pdata[i];
        if (!scope_covers(scope, file->path))
            g_tree_remove(figures->files, file->path);
    }
}

void figures_move(Figures *figures, const char *from, const char *to) {
    g_autoptr(GPtrArray) files = figures_list(figures);
    for (guint i = 0; i < files->len; i++)
        g_tree_steal(figures->files, ((const FileFigures *)files->pdata[i])->path);
    for (guint i = 0; i < files->len; i++) {
        FileFigures *file = files->pdata[i];
        char *moved = path_moved(file->path, from, to);
        if (moved) {
            g_free(file->path);
            file->path = moved;
        }
        g_tree_replace(figures->files, file->path, file);
    }
}

/* ---- The saved form ---- */

json_t *share_to_json(Share share) {
    return json_pack("{s:I,s:I}", "covered", (json_int_t)share.covered, "count",
                     (json_int_t)share.count);
}

static json_t *shares_to_json(const Shares *shares) {
    json_t *object = json_object();
    for (Measure measure = 0; measure < MEASURES; measure++)
        json_object_set_new(object, measure_keys[measure], share_to_json(shares->of[measure]));
    return object;
}

static json_t *file_to_json(const FileFigures *file) {
    json_t *functions = json_object();
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, file->functions);
    for (void *name, *share; g_hash_table_iter_next(&iterator, &name, &share);)
        json_object_set_new(functions, name, share_to_json(*(const Share *)share));
    return json_pack("{s:o,s:o,s:o,s:b}", "path", json_text(file->path), "summary",
                     shares_to_json(&file->shares), "functions", functions, "generated",
                     file->is_generated);
}

json_t *figures_to_json(const Figures *figures) {
    json_t *files = json_array();
    for (GTreeNode *node = g_tree_node_first(figures->files); node; node = g_tree_node_next(node))
        json_array_append_new(files, file_to_json(g_tree_node_value(node)));
    Shares total = figures_total(figures);
    return json_pack("{s:i,s:o,s:b,s:o,s:o,s:O*}", "report_version", SAVED_VERSION, "title",
                     json_text(figures->title), "incomplete", figures->incomplete, "totals",
                     shares_to_json(&total), "files", files, "narrowed_by", figures->narrowed_by);
}

static bool share_from_json(const json_t *object, Share *share) {
    json_int_t covered;
    json_int_t count;
    if (json_unpack((json_t *)object, "{s:I,s:I}", "covered", &covered, "count", &count) != 0)
        return false;
    *share = (Share){(uint64_t)covered, (uint64_t)count};
    return covered >= 0 && covered <= count && count <= UINT32_MAX;
}

bool shares_from_json(const json_t *object, Shares *shares) {
    *shares = (Shares){0};
    for (Measure measure = 0; measure < MEASURES; measure++) {
        const json_t *share = json_object_get(object, measure_keys[measure]);
        if (share && !share_from_json(share, &shares->of[measure]))
            return false;
    }
    return json_is_object(object);
}

static bool add_saved_file(Figures *figures, const json_t *saved) {
    const char *path = json_text_at(saved, "path");
    if (!g_path_is_absolute(path))
        return false;
    g_autofree char *canonical = g_canonicalize_filename(path, NULL);
    FileFigures *file = figures_file(figures, canonical);
    file->is_generated = json_is_true(json_object_get(saved, "generated"));
    const char *name;
    const json_t *regions;
    json_object_foreach(json_object_get(saved, "functions"), name, regions) {
        Share share;
        if (!share_from_json(regions, &share))
            return false;
        g_hash_table_insert(file->functions, g_strdup(name), g_memdup2(&share, sizeof share));
    }
    return shares_from_json(json_object_get(saved, "summary"), &file->shares);
}

bool figures_are_in(const json_t *document) {
    return json_object_get(document, "report_version") != NULL;
}

Figures *figures_from_json(const json_t *document, GError **error) {
    int64_t version = json_integer_at(document, "report_version");
    if (version != SAVED_VERSION) {
        fail(error, ERROR_INVALID,
             "it is a report of version %" G_GINT64_FORMAT ", and this covfarm reads version %d",
             version, SAVED_VERSION);
        return NULL;
    }
    g_autoptr(Figures) figures = figures_new(
        json_text_at(document, "title"), !json_is_false(json_object_get(document, "incomplete")));
    if (json_is_object(json_object_get(document, "narrowed_by")))
        figures->narrowed_by = json_incref(json_object_get(document, "narrowed_by"));
    const json_t *files = json_object_get(document, "files");
    for (size_t i = 0; i < MAX(json_array_size(files), 1); i++) {
        if (!add_saved_file(figures, json_array_get(files, i))) {
            fail(error, ERROR_INVALID, "the report is damaged at its file number %zu", i + 1);
            return NULL;
        }
    }
    return g_steal_pointer(&figures);
}
