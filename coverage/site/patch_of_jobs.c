#include "coverage/site/patch_of_jobs.h"

#include "coverage/diff/line_map.h"
#include "coverage/report/file_detail.h"
#include "coverage/report/notes.h"
#include "shared/base/writer.h"

typedef struct {
    const Figures *before;
    const Figures *now;
    Patch *patch;
    GPtrArray *unknown; /* paths, for the notes */
    GPtrArray *fresh;
} Diffing;

/* text_lines drops a leading byte-order mark. This one protects any that the first line has. */
static GString *join_lines(const GArray *lines, uint32_t first, uint32_t count) {
    GString *text = g_string_new("\xef\xbb\xbf");
    for (uint32_t line = first; line < first + count; line++) {
        write_bytes(text, g_array_index(lines, Bytes, line - 1));
        g_string_append_c(text, '\n');
    }
    return text;
}

static void add_edits(ChangedFile *file, Bytes old_text, Bytes new_text) {
    g_autoptr(LineMap) map = line_map_new(old_text, new_text);
    g_autoptr(GArray) old_lines = text_lines(old_text);
    g_autoptr(GArray) new_lines = text_lines(new_text);
    for (guint i = 0; i < line_map_changes(map)->len; i++) {
        LineChange change = g_array_index(line_map_changes(map), LineChange, i);
        Edit edit = {change.old_first, change.old_count,
                     join_lines(old_lines, change.old_first, change.old_count),
                     join_lines(new_lines, change.new_first, change.new_count)};
        g_array_append_val(file->edits, edit);
    }
}

static bool have_one_text(const BundleFile *earlier, const BundleFile *later) {
    return !hash_is_none(&later->text) && content_hash_equal(&earlier->text, &later->text);
}

/* Either file is NULL if its job lacks the path. */
static bool add_file(Diffing *diffing, const char *path, const FileFigures *earlier,
                     const FileFigures *later, GError **error) {
    if (earlier && (!earlier->stored || earlier->stored->is_newer)) {
        g_ptr_array_add(diffing->unknown, (char *)path);
        return true;
    }
    if (earlier && later && have_one_text(earlier->stored, later->stored))
        return true;
    g_autoptr(GBytes) old_text = earlier ? NULL : g_bytes_new_static("", 0);
    g_autoptr(GBytes) new_text = later ? NULL : g_bytes_new_static("", 0);
    if ((earlier && !file_text(diffing->before, earlier, &old_text, error)) ||
        (later && !file_text(diffing->now, later, &new_text, error)))
        return false;
    if (!old_text || !new_text) {
        g_ptr_array_add(diffing->unknown, (char *)path);
        return true;
    }
    const char *whole = earlier && later ? NULL : "only one of the jobs has it";
    ChangedFile *file = patch_add_file(diffing->patch, g_strdup(path), whole);
    add_edits(file, bytes_of(old_text), bytes_of(new_text));
    if (!later)
        g_clear_pointer(&file->new_path, g_free);
    if (!earlier)
        g_ptr_array_add(diffing->fresh, (char *)path);
    return true;
}

Patch *patch_of_jobs(const Figures *before, const Figures *now, GPtrArray *notes, GError **error) {
    g_autoptr(GPtrArray) patch = patch_new();
    g_autoptr(GPtrArray) unknown = g_ptr_array_new();
    g_autoptr(GPtrArray) fresh = g_ptr_array_new();
    Diffing diffing = {before, now, patch, unknown, fresh};
    g_autoptr(GPtrArray) later_files = figures_list(now);
    for (guint i = 0; i < later_files->len; i++) {
        const FileFigures *file = later_files->pdata[i];
        if (!file->is_generated &&
            !add_file(&diffing, file->path, g_tree_lookup(before->files, file->path), file, error))
            return NULL;
    }
    /* The files that are gone are there so that a renamed one is recognised. */
    g_autoptr(GPtrArray) earlier_files = figures_list(before);
    for (guint i = 0; fresh->len > 0 && i < earlier_files->len; i++) {
        const FileFigures *file = earlier_files->pdata[i];
        if (!file->is_generated && !g_tree_lookup(now->files, file->path) &&
            !add_file(&diffing, file->path, file, NULL, error))
            return NULL;
    }
    notes_add(notes, unknown,
              "Changes are NOT SHOWN in sources whose text at a build is not known");
    notes_add(notes, fresh,
              "Sources that the earlier job did not count are taken as new or renamed");
    return g_steal_pointer(&patch);
}
