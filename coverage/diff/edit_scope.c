#include "coverage/diff/edit_scope.h"

#include "coverage/diff/outline.h"
#include "coverage/diff/text_before.h"

/* Moves `open` past the removed lines. */
static EditScope scope_of(const Edit *edit, OpenConstructs *open, bool is_certain) {
    OpenConstructs open_after = *open;
    g_auto(Outline) before = outline_of(edit->removed->str, open);
    g_auto(Outline) after = outline_of(edit->added->str, &open_after);
    if (!open_constructs_equal(open, &open_after))
        return SCOPE_UNKNOWN;
    if (is_certain ? g_string_equal(before.code, after.code)
                   : g_string_equal(edit->removed, edit->added))
        return SCOPE_NOTHING;
    if (before.has_directive || after.has_directive)
        return SCOPE_UNKNOWN;
    if (before.redirects || after.redirects || before.depth != after.depth ||
        before.least_depth != after.least_depth)
        return SCOPE_FUNCTION;
    return before.statements == after.statements && before.code->len > 0 && after.code->len > 0
               ? SCOPE_LINES
               : SCOPE_NEIGHBOURS;
}

EditScope *edit_scopes(const char *path, const GArray *lines, const GArray *edits) {
    const OpenConstructs start = {.language = language_of(path)};
    OpenConstructs open = start;
    bool is_certain = lines && start.language != LANGUAGE_OTHER;
    EditScope *scopes = g_new(EditScope, edits->len);
    uint32_t line = 1;
    for (guint i = 0; i < edits->len; i++) {
        const Edit *edit = &g_array_index(edits, Edit, i);
        is_certain &= edit->first_line >= line;
        if (is_certain) {
            g_autoptr(GString) between = lines_joined(lines, line, edit->first_line - line);
            Outline passed = outline_of(between->str, &open);
            outline_clear(&passed);
            /* A backslash may even split the two signs that open or close a comment. */
            is_certain = !strstr(between->str, "*\\\n/") && !strstr(between->str, "/\\\n*");
        } else {
            open = start;
        }
        scopes[i] = scope_of(edit, &open, is_certain);
        line = edit->first_line + edit->line_count;
    }
    return scopes;
}
