#include "coverage/diff/text_before.h"

#include "coverage/diff/git.h"
#include "coverage/diff/line_map.h"
#include "shared/base/writer.h"
#include "shared/os/files.h"

GString *lines_joined(const GArray *lines, uint32_t first_line, uint32_t count) {
    GString *text = g_string_new(NULL);
    for (uint32_t i = first_line - 1; i < lines->len && count > 0; i++, count--) {
        write_bytes(text, g_array_index(lines, Bytes, i));
        g_string_append_c(text, '\n');
    }
    for (size_t i = 0; i < text->len; i++)
        if (!text->str[i])
            text->str[i] = ' ';
    return text;
}

/* A patch that was pasted or mailed may have other blanks around its lines. */
static Bytes trimmed(Bytes line) {
    while (line.size > 0 && g_ascii_isspace(line.data[line.size - 1]))
        line.size--;
    while (line.size > 0 && g_ascii_isspace(*line.data))
        line = (Bytes){line.data + 1, line.size - 1};
    return line;
}

static bool occurs_at(const GArray *some, const GArray *lines, uint32_t first_line) {
    if ((uint64_t)first_line - 1 + some->len > lines->len)
        return false;
    for (guint i = 0; i < some->len; i++)
        if (!bytes_equal(trimmed(g_array_index(some, Bytes, i)),
                         trimmed(g_array_index(lines, Bytes, first_line - 1 + i))))
            return false;
    return true;
}

/* How many lines show that the text is that side of the change; -1 if it is not. */
static int64_t evidence(const ChangedFile *file, const GArray *lines, bool of_new_side) {
    int64_t count = 0;
    for (guint i = 0; i < file->hunks->len; i++) {
        const Hunk *hunk = &g_array_index(file->hunks, Hunk, i);
        const HunkSide *side = of_new_side ? &hunk->new : &hunk->old;
        g_autoptr(GArray) some = text_lines(bytes_written(side->text));
        if (!occurs_at(some, lines, side->first_line))
            return -1;
        count += some->len;
    }
    return count;
}

static GBytes *undo(const ChangedFile *file, const GArray *lines) {
    GString *text = g_string_new(NULL);
    uint32_t line = 1;
    for (guint i = 0; i < file->hunks->len; i++) {
        const Hunk *hunk = &g_array_index(file->hunks, Hunk, i);
        g_autoptr(GString) between =
            lines_joined(lines, line, MAX(hunk->new.first_line, line) - line);
        write_bytes(text, bytes_written(between));
        write_bytes(text, bytes_written(hunk->old.text));
        line = hunk->new.first_line + hunk->new.line_count;
    }
    g_autoptr(GString) rest = lines_joined(lines, line, UINT32_MAX);
    write_bytes(text, bytes_written(rest));
    return g_string_free_to_bytes(text);
}

/* Takes the text over; it may be NULL. */
static GBytes *if_it_fits(const ChangedFile *file, GBytes *taken) {
    g_autoptr(GBytes) text = taken;
    g_autoptr(GArray) lines = text ? text_lines(bytes_of(text)) : NULL;
    return lines && evidence(file, lines, false) >= 0 ? g_steal_pointer(&text) : NULL;
}

GBytes *text_before(const ChangedFile *file, const char *local_path) {
    char *blob = file->old_blob ? git_blob(local_path, file->old_blob) : NULL;
    GBytes *stored = if_it_fits(file, blob ? g_bytes_new_take(blob, strlen(blob)) : NULL);
    if (stored || !g_file_test(local_path, G_FILE_TEST_IS_REGULAR))
        return stored;
    g_autoptr(GBytes) local = map_file(local_path, NULL);
    if (!local)
        return NULL;
    g_autoptr(GArray) lines = text_lines(bytes_of(local));
    int64_t as_old = evidence(file, lines, false);
    int64_t as_new = evidence(file, lines, true);
    if (as_new > MAX(as_old, 0))
        return if_it_fits(file, undo(file, lines));
    return as_old > 0 ? g_steal_pointer(&local) : NULL;
}

/* 0 unless there is exactly one. */
static uint32_t only_place(const HunkSide *side, const GArray *lines) {
    g_autoptr(GArray) some = text_lines(bytes_written(side->text));
    uint32_t found = 0;
    for (uint32_t line = 1; line <= lines->len; line++) {
        if (!occurs_at(some, lines, line))
            continue;
        if (found)
            return 0;
        found = line;
    }
    return found;
}

uint32_t *edits_locate(const ChangedFile *file, const GArray *lines) {
    bool has_moved = evidence(file, lines, false) < 0;
    const Edit *edits = (const Edit *)file->edits->data;
    g_autofree uint32_t *places = g_new(uint32_t, file->edits->len);
    guint edit = 0;
    for (guint i = 0; i < file->hunks->len; i++) {
        const HunkSide *side = &g_array_index(file->hunks, Hunk, i).old;
        uint32_t place = has_moved ? only_place(side, lines) : side->first_line;
        if (place == 0)
            return NULL;
        for (; edit < file->edits->len && edits[edit].first_line >= side->first_line &&
               edits[edit].first_line - side->first_line <= side->line_count;
             edit++)
            places[edit] = place + (edits[edit].first_line - side->first_line);
    }
    return edit == file->edits->len ? g_steal_pointer(&places) : NULL;
}
