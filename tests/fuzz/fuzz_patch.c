/* A unified diff, and the text of each of its edits. */
#include "coverage/diff/edit_scope.h"
#include "coverage/diff/line_map.h"
#include "coverage/diff/text_before.h"
#include "tests/fuzz/support.h"

static void check_edit(const Edit *edit) {
    uint32_t lines = 0;
    for (size_t i = 0; i < edit->removed->len; i++)
        lines += edit->removed->str[i] == '\n';
    g_assert_cmpuint(lines, ==, edit->line_count);
    g_assert_cmpuint(edit->first_line, >, 0);
    g_assert_cmpuint(edit->first_line, <=, UINT32_MAX - edit->line_count);
}

/* The diff itself serves as the file's text. */
static void check_file(const ChangedFile *file, const GArray *lines) {
    g_assert_true(file->whole || file->edits->len > 0);
    for (guint i = 0; i < file->edits->len; i++)
        check_edit(&g_array_index(file->edits, Edit, i));
    g_free(edits_locate(file, lines));
    for (const char *const *path = (const char *[]){"a.c", "a.rs", NULL}; *path; path++) {
        g_autofree EditScope *guessed = edit_scopes(*path, NULL, file->edits);
        g_autofree EditScope *known = edit_scopes(*path, lines, file->edits);
        for (guint i = 0; i < file->edits->len; i++) {
            const Edit *edit = &g_array_index(file->edits, Edit, i);
            bool is_same = g_string_equal(edit->removed, edit->added);
            g_assert_true((guessed[i] == SCOPE_NOTHING) == is_same);
            g_assert_true(known[i] == SCOPE_NOTHING || !is_same);
        }
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    g_autofree char *text = g_strndup(size ? (const char *)data : "", size);
    g_autoptr(GPtrArray) patch = patch_parse(text, NULL);
    g_autoptr(GArray) lines = text_lines((Bytes){data, size});
    for (guint i = 0; patch && i < patch->len; i++)
        check_file(patch->pdata[i], lines);
    return 0;
}
