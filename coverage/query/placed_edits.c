#include "coverage/query/placed_edits.h"

#include "coverage/diff/line_map.h"
#include "coverage/diff/text_before.h"

void placed_edits_clear(PlacedEdits *placed) {
    g_array_unref(placed->edits);
    g_array_unref(placed->drift);
    g_clear_pointer(&placed->lines, g_array_unref);
    g_bytes_unref(placed->text);
}

/* Appends a PlacedEdit without an `edit` for each of the edits, which are numbered as `lines`. */
static void add_edits(GArray *placed, const char *path, const GArray *lines, const GArray *edits) {
    g_autofree EditScope *scopes = edit_scopes(path, lines, edits);
    for (guint i = 0; i < edits->len; i++) {
        const Edit *edit = &g_array_index(edits, Edit, i);
        PlacedEdit one = {
            .first_line = edit->first_line, .line_count = edit->line_count, .scope = scopes[i]};
        g_array_append_val(placed, one);
    }
}

/* Renumbers an edit, and stretches it over each change that it meets. */
static void follow_edit(PlacedEdit *edit, const GArray *changes, const GArray *drift) {
    const uint32_t first = edit->first_line;
    const uint32_t end = first + edit->line_count;
    uint32_t old_first = first;
    uint32_t old_end = end;
    for (guint i = 0; i < changes->len; i++) {
        const LineChange *change = &g_array_index(changes, LineChange, i);
        uint32_t new_end = change->new_first + change->new_count;
        bool is_before = new_end <= first;
        if (!is_before && change->new_first >= end)
            break;
        old_end = change->old_first + change->old_count + (MAX(end, new_end) - new_end);
        if (is_before) {
            old_first = old_end - edit->line_count;
            continue;
        }
        old_first = MIN(old_first, change->old_first);
        edit->is_on_drift = true;
        edit->drift_scope = MAX(edit->drift_scope, g_array_index(drift, PlacedEdit, i).scope);
    }
    edit->first_line = old_first;
    edit->line_count = old_end - old_first;
}

static void place_through_drift(PlacedEdits *placed, const ChangedFile *file, Bytes before) {
    g_autoptr(GArray) lines = text_lines(before);
    g_autoptr(LineMap) map = line_map_new(bytes_of(placed->text), before);
    const GArray *changes = line_map_changes(map);
    g_autoptr(GArray) drift = edits_new();
    for (guint i = 0; i < changes->len; i++) {
        const LineChange *change = &g_array_index(changes, LineChange, i);
        Edit edit = {change->old_first, change->old_count,
                     lines_joined(placed->lines, change->old_first, change->old_count),
                     lines_joined(lines, change->new_first, change->new_count)};
        g_array_append_val(drift, edit);
    }
    add_edits(placed->drift, file->path, placed->lines, drift);
    add_edits(placed->edits, file->path, lines, file->edits);
    for (guint i = 0; i < placed->edits->len; i++)
        follow_edit(&g_array_index(placed->edits, PlacedEdit, i), changes, placed->drift);
    placed->has_moved = changes->len > 0;
}

static void place_by_context(PlacedEdits *placed, const ChangedFile *file) {
    g_autofree uint32_t *places = edits_locate(file, placed->lines);
    if (!places) {
        placed->doubt = "the diff does not fit the text that the job had";
        return;
    }
    g_autoptr(GArray) moved = g_array_new(FALSE, FALSE, sizeof(Edit));
    for (guint i = 0; i < file->edits->len; i++) {
        Edit edit = g_array_index(file->edits, Edit, i);
        placed->has_moved |= edit.first_line != places[i];
        edit.first_line = places[i];
        g_array_append_val(moved, edit);
    }
    add_edits(placed->edits, file->path, placed->lines, moved);
}

/* `before` may be NULL. */
static const char *doubt_about(const Bundle *bundle, const BundleFile *kept, GBytes *before) {
    if (kept->has_several_texts)
        return "the jobs had different texts of it";
    if (kept->is_newer)
        return "it was edited after the build, so the job's lines may be others";
    if (!before || hash_is_none(&kept->text) || bundle_has_text(bundle, kept))
        return NULL;
    ContentHash hash = content_hash(bytes_of(before));
    return content_hash_equal(&hash, &kept->text)
               ? NULL
               : "the job had another text of it, which the bundle does not hold";
}

PlacedEdits edits_place(const ChangedFile *file, const char *local_path, const Bundle *bundle,
                        const BundleFile *kept) {
    g_autoptr(GBytes) before = text_before(file, local_path);
    PlacedEdits placed = {.doubt = kept ? doubt_about(bundle, kept, before) : NULL,
                          .edits = g_array_new(FALSE, FALSE, sizeof(PlacedEdit)),
                          .drift = g_array_new(FALSE, FALSE, sizeof(PlacedEdit))};
    bool is_kept = kept && bundle_has_text(bundle, kept);
    placed.text = is_kept ? bundle_text(bundle, kept, NULL) : g_steal_pointer(&before);
    if (is_kept && !placed.text)
        placed.doubt = "its text in the bundle is damaged";
    if (placed.doubt)
        return placed;
    placed.lines = placed.text ? text_lines(bytes_of(placed.text)) : NULL;
    if (!is_kept)
        add_edits(placed.edits, file->path, placed.lines, file->edits);
    else if (before)
        place_through_drift(&placed, file, bytes_of(before));
    else
        place_by_context(&placed, file);
    for (guint i = 0; i < placed.edits->len; i++)
        g_array_index(placed.edits, PlacedEdit, i).edit = &g_array_index(file->edits, Edit, i);
    return placed;
}
