#include "coverage/diff/added_lines.h"

#include "coverage/diff/line_map.h"
#include "coverage/diff/renames.h"
#include "shared/base/order.h"
#include "shared/base/writer.h"

static void added_lines_free(void *added) {
    g_array_unref(((AddedLines *)added)->lines);
    g_free(added);
}

/* The lines of earlier patches move with these edits, unless the edits remove them. */
static GArray *lines_after(const GArray *earlier, const GArray *edits) {
    GArray *lines = g_array_new(FALSE, FALSE, sizeof(AddedLine));
    uint32_t shift = 0; /* it wraps round when lines move up */
    guint next = 0;
    for (guint i = 0; i <= edits->len; i++) {
        const Edit *edit = i < edits->len ? &g_array_index(edits, Edit, i) : NULL;
        for (; earlier && next < earlier->len; next++) {
            AddedLine line = g_array_index(earlier, AddedLine, next);
            if (edit && line.number >= edit->first_line + edit->line_count)
                break;
            if (!edit || line.number < edit->first_line)
                g_array_append_val(lines, ((AddedLine){line.number + shift, line.text}));
        }
        if (!edit)
            break;
        g_autoptr(GArray) texts = text_lines(bytes_written(edit->added));
        for (guint k = 0; k < texts->len; k++) {
            AddedLine line = {edit->first_line + shift + k, g_array_index(texts, Bytes, k)};
            g_array_append_val(lines, line);
        }
        shift += texts->len - edit->line_count;
    }
    return lines;
}

/* For each file that the patch creates from one that it deletes, the lines that differ. */
static GHashTable *find_renames(const Patch *patch) {
    g_autoptr(GArray) gone = g_array_new(FALSE, FALSE, sizeof(NamedText));
    g_autoptr(GArray) come = g_array_new(FALSE, FALSE, sizeof(NamedText));
    g_autoptr(GPtrArray) created = g_ptr_array_new();
    for (guint i = 0; i < patch->len; i++) {
        ChangedFile *file = patch->pdata[i];
        const Edit *edit = (const Edit *)file->edits->data;
        if (!file->whole || file->edits->len != 1 || edit->first_line != 1)
            continue;
        if (!file->new_path) {
            g_array_append_val(gone, ((NamedText){file->path, bytes_written(edit->removed)}));
        } else if (edit->line_count == 0) {
            g_array_append_val(come, ((NamedText){file->path, bytes_written(edit->added)}));
            g_ptr_array_add(created, file);
        }
    }
    GHashTable *maps = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)line_map_free);
    g_autoptr(GPtrArray) origins = renames_find(gone, come);
    for (guint i = 0; i < origins->len; i++) {
        const NamedText *origin = origins->pdata[i];
        if (origin)
            g_hash_table_insert(maps, created->pdata[i],
                                line_map_new(origin->text, g_array_index(come, NamedText, i).text));
    }
    return maps;
}

static void keep_new_lines(GArray *lines, const LineMap *map) {
    AddedLine *all = (AddedLine *)lines->data;
    guint kept = 0;
    for (guint i = 0; i < lines->len; i++)
        if (!line_map_backward(map, all[i].number))
            all[kept++] = all[i];
    g_array_set_size(lines, kept);
}

GPtrArray *added_lines_of(const Patch *patch) {
    g_autoptr(GHashTable) renames = find_renames(patch);
    g_autoptr(GTree) files =
        g_tree_new_full(compare_string_keys, NULL, NULL, (GDestroyNotify)g_array_unref);
    for (guint i = 0; i < patch->len; i++) {
        const ChangedFile *file = patch->pdata[i];
        g_autoptr(GArray) lines = lines_after(g_tree_lookup(files, file->path), file->edits);
        if (g_hash_table_contains(renames, file))
            keep_new_lines(lines, g_hash_table_lookup(renames, file));
        g_tree_remove(files, file->path);
        if (file->new_path)
            g_tree_replace(files, file->new_path, g_steal_pointer(&lines));
    }
    GPtrArray *list = g_ptr_array_new_with_free_func(added_lines_free);
    for (GTreeNode *node = g_tree_node_first(files); node; node = g_tree_node_next(node)) {
        AddedLines added = {g_tree_node_key(node), g_array_ref(g_tree_node_value(node))};
        g_ptr_array_add(list, g_memdup2(&added, sizeof added));
    }
    return list;
}

uint32_t added_lines_misfit(const AddedLines *added, Bytes text) {
    g_autoptr(GArray) lines = text_lines(text);
    for (guint i = 0; i < added->lines->len; i++) {
        AddedLine line = g_array_index(added->lines, AddedLine, i);
        if (line.number - 1 >= lines->len ||
            !bytes_equal(line.text, g_array_index(lines, Bytes, line.number - 1)))
            return MAX(line.number, 1);
    }
    return 0;
}
