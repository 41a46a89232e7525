/* A unified diff, and the text of each of its edits. */
#include "coverage/diff/edit_scope.h"
#include "tests/fuzz/support.h"

static void check_edit(const Edit *edit) {
    uint32_t lines = 0;
    for (size_t i = 0; i < edit->removed->len; i++)
        lines += edit->removed->str[i] == '\n';
    g_assert_cmpuint(lines, ==, edit->line_count);
    g_assert_cmpuint(edit->first_line, >, 0);
    g_assert_cmpuint(edit->first_line, <=, UINT32_MAX - edit->line_count);
    Edit undone = {edit->first_line, 0, edit->added, edit->removed};
    g_assert_cmpint(edit_scope(edit), ==, edit_scope(&undone));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    g_autofree char *text = g_strndup(size ? (const char *)data : "", size);
    g_autoptr(GPtrArray) patch = patch_parse(text, NULL);
    for (guint i = 0; patch && i < patch->len; i++) {
        const ChangedFile *file = patch->pdata[i];
        g_assert_true(file->whole || file->edits->len > 0);
        for (guint j = 0; j < file->edits->len; j++)
            check_edit(&g_array_index(file->edits, Edit, j));
    }
    return 0;
}
