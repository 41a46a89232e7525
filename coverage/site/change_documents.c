/* The documents of a patch and of a comparison. Both give a file's edits in one form, by the lines
 * of the later text: the runs that were added, and the texts that were removed before a line. */
#include "coverage/diff/added_lines.h"
#include "coverage/diff/line_map.h"
#include "coverage/report/changes.h"
#include "coverage/report/file_detail.h"
#include "coverage/report/notes.h"
#include "coverage/site/documents.h"
#include "coverage/site/patch_of_jobs.h"
#include "shared/base/json.h"
#include "shared/base/writer.h"

static json_t *pair_of(uint64_t first, uint64_t second) {
    return json_pack("[I,I]", (json_int_t)first, (json_int_t)second);
}

/* `lines` holds Bytes, of which `count` from `first` on were removed. */
static void add_removal(json_t *removals, uint32_t before_line, const GArray *lines, guint first,
                        guint count) {
    if (count == 0)
        return;
    json_t *texts = json_array();
    for (guint i = first; i < first + count && i < lines->len; i++) {
        Bytes line = g_array_index(lines, Bytes, i);
        g_autofree char *text = g_strndup(line.size ? (const char *)line.data : "", line.size);
        json_array_append_new(texts, json_text(text));
    }
    json_array_append_new(removals, json_pack("[I,o]", (json_int_t)before_line, texts));
}

/* ---- A patch ---- */

static json_t *runs_of(const GArray *added) {
    const AddedLine *all = (const AddedLine *)added->data;
    json_t *runs = json_array();
    for (guint first = 0, end = 1; first < added->len; first = end++) {
        while (end < added->len && all[end].number == all[end - 1].number + 1)
            end++;
        json_array_append_new(runs, pair_of(all[first].number, all[end - 1].number));
    }
    return runs;
}

/* In a series of patches, the line numbers of all but the last are out of date. So only a file that
 * is changed once shows what was removed. */
static json_t *removals_of(const Patch *patch, const char *path) {
    const ChangedFile *only = NULL;
    guint changes = 0;
    for (guint i = 0; i < patch->len; i++) {
        const ChangedFile *file = patch->pdata[i];
        if (g_strcmp0(file->new_path, path) == 0 && changes++ == 0)
            only = file;
    }
    json_t *removals = json_array();
    uint32_t shift = 0; /* it wraps round when lines move up */
    for (guint i = 0; changes == 1 && i < only->edits->len; i++) {
        const Edit *edit = &g_array_index(only->edits, Edit, i);
        g_autoptr(GArray) removed = text_lines(bytes_written(edit->removed));
        g_autoptr(GArray) added = text_lines(bytes_written(edit->added));
        add_removal(removals, edit->first_line + shift, removed, 0, removed->len);
        shift += added->len - edit->line_count;
    }
    return removals;
}

static json_t *patched_files(const Patch *patch, const PatchCoverage *coverage) {
    g_autoptr(GPtrArray) changed = added_lines_of(patch);
    json_t *files = json_array();
    for (guint i = 0; i < changed->len; i++) {
        const AddedLines *added = changed->pdata[i];
        g_autofree char *path = g_canonicalize_filename(added->path, coverage->root);
        for (guint k = 0; k < coverage->files->len; k++) {
            const PatchFile *file = &g_array_index(coverage->files, PatchFile, k);
            if (g_str_equal(file->path, path))
                json_array_append_new(files, json_pack("{s:o,s:o,s:o,s:o}", "path", json_text(path),
                                                       "lines", share_to_json(file->lines), "added",
                                                       runs_of(added->lines), "removed",
                                                       removals_of(patch, added->path)));
        }
    }
    return files;
}

static void put_patch(GString *out, const Patch *patch, const PatchCoverage *coverage) {
    json_t *document = patch_coverage_to_json(coverage);
    json_object_set_new(document, "files", patched_files(patch, coverage));
    json_object_set_new(document, "notes", notes_to_site_json(coverage->notes));
    put_value(out, document);
}

static bool put_patch_of_jobs(GString *out, const SiteSubject *subject, GError **error) {
    static const Scope everything;
    g_autoptr(GPtrArray) notes = notes_new();
    g_autoptr(GPtrArray) patch = patch_of_jobs(subject->before, subject->now, notes, error);
    PatchQuestion question = {
        .patch = patch, .scope = &everything, .figures = subject->now, .tests = subject->tests};
    g_autoptr(PatchCoverage) coverage = patch ? patch_coverage_new(&question, error) : NULL;
    if (!coverage)
        return false;
    g_ptr_array_extend_and_steal(coverage->notes, g_steal_pointer(&notes));
    put_patch(out, patch, coverage);
    return true;
}

bool patch_document(CoverageSite *site, guint number G_GNUC_UNUSED, GString *out, GError **error) {
    const SiteSubject *subject = &site->subject;
    if (!subject->patch)
        return put_patch_of_jobs(out, subject, error);
    put_patch(out, subject->patch, subject->patch_coverage);
    return true;
}

/* ---- A comparison ---- */

static json_t *changes_to_json(const GArray *changes) {
    static const char *const words[] = {[CHANGE_LOST] = "lost",
                                        [CHANGE_NEW] = "new",
                                        [CHANGE_GAINED] = "gained",
                                        [CHANGE_GONE] = "gone"};
    json_t *list = json_array();
    for (guint i = 0; changes && i < changes->len; i++) {
        const Change *change = &g_array_index(changes, Change, i);
        json_array_append_new(
            list, json_pack("{s:s,s:o,s:o*,s:s,s:o,s:o}", "kind", words[change->kind], "path",
                            json_text(change->path), "function",
                            change->function ? json_text(change->function) : NULL, "measure",
                            measure_keys[change->measure], "before", share_to_json(change->before),
                            "now", share_to_json(change->now)));
    }
    return list;
}

bool comparison_document(CoverageSite *site, guint number G_GNUC_UNUSED, GString *out,
                         GError **error G_GNUC_UNUSED) {
    const Comparison *comparison = site->subject.comparison;
    const Figures *before = site->subject.before;
    json_t *document = comparison_to_json(comparison);
    json_auto_t *more = json_pack(
        "{s:o,s:b,s:I,s:I,s:o,s:o,s:o}", "earlier_title", json_text(before->title),
        "earlier_incomplete", before->incomplete, "gained", (json_int_t)comparison->gained,
        "dropped_lines", (json_int_t)comparison->dropped_lines, "files",
        changes_to_json(comparison->files), "functions", changes_to_json(comparison->functions),
        "notes", notes_to_site_json(comparison->notes));
    json_object_update(document, more);
    put_value(out, document);
    return true;
}

static void put_edits(GString *out, const LineMap *map, Bytes old_text) {
    g_autoptr(GArray) old_lines = text_lines(old_text);
    json_t *removals = json_array();
    put_list(out, "added");
    for (guint i = 0; i < line_map_changes(map)->len; i++) {
        LineChange change = g_array_index(line_map_changes(map), LineChange, i);
        if (change.new_count > 0)
            PUT_ROW(out, change.new_first, change.new_first + change.new_count - 1);
        add_removal(removals, change.new_first, old_lines, change.old_first - 1, change.old_count);
    }
    put_close(out, ']');
    put_key(out, "removed");
    put_value(out, removals);
}

/* The earlier job's counts, on the lines where their text is now. */
static void put_earlier_lines(GString *out, const LineMap *map, const GArray *runs, guint lines) {
    put_list(out, "earlier_lines");
    for (guint i = 0; i < runs->len; i++) {
        LineRun run = g_array_index(runs, LineRun, i);
        for (uint32_t line = run.first_line; line <= MIN(run.last_line, lines); line++) {
            uint32_t first = line_map_forward(map, line);
            uint32_t last = first;
            for (; first && line < run.last_line && line_map_forward(map, line + 1) == last + 1;
                 line++)
                last++;
            if (first)
                PUT_ROW(out, first, last, run.count);
        }
    }
    put_close(out, ']');
}

/* It is an empty object unless both texts are known under one path. */
bool changes_document(CoverageSite *site, guint number, GString *out, GError **error) {
    const SiteSubject *subject = &site->subject;
    const FileFigures *file = site->files->pdata[number];
    const FileFigures *earlier = g_tree_lookup(subject->before->files, file->path);
    g_autoptr(GBytes) old_text = NULL;
    g_autoptr(GBytes) new_text = NULL;
    if (earlier && (!file_text(subject->before, earlier, &old_text, error) ||
                    !file_text(subject->now, file, &new_text, error)))
        return false;
    put_open(out, '{');
    if (old_text && new_text) {
        g_autoptr(SourceCoverage) coverage =
            file_coverage(subject->before, earlier, SOURCE_LINES, error);
        if (!coverage)
            return false;
        g_autoptr(LineMap) map = line_map_new(bytes_of(old_text), bytes_of(new_text));
        g_autoptr(GArray) old_lines = text_lines(bytes_of(old_text));
        put_edits(out, map, bytes_of(old_text));
        put_earlier_lines(out, map, coverage->lines, old_lines->len);
    }
    put_close(out, '}');
    return true;
}
