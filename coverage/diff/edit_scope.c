#include "coverage/diff/edit_scope.h"

/* What matters of one side of an edit. */
typedef struct {
    GString *code; /* without comments, and with one space for any spacing */
    size_t statements;
    ptrdiff_t depth; /* of braces */
    bool redirects;
    bool has_directive;
    bool ends_in_comment;
} Outline;

static void outline_clear(Outline *outline) {
    g_string_free(outline->code, TRUE);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Outline, outline_clear)

static bool is_word_character(char character) {
    return g_ascii_isalnum(character) || character == '_';
}

/* Of the comment or white space that `text` starts with; 0 if it starts with neither. */
static size_t spacing_length(const char *text, bool *left_open) {
    if (g_str_has_prefix(text, "//"))
        return strcspn(text, "\n");
    if (!g_str_has_prefix(text, "/*"))
        return g_ascii_isspace(*text) ? 1 : 0;
    const char *close = strstr(text + 2, "*/");
    *left_open = !close;
    return close ? (size_t)(close + 2 - text) : strlen(text);
}

/* A lone quote is a Rust lifetime or a digit separator. */
static size_t token_length(const char *text) {
    size_t length = 1;
    if (is_word_character(*text)) {
        while (is_word_character(text[length]))
            length++;
    } else if (*text == '"' || (*text == '\'' && text[1] && (text[1] == '\\' || text[2] == '\''))) {
        while (text[length] && text[length] != *text)
            length += text[length] == '\\' && text[length + 1] ? 2 : 1;
        length += text[length] == *text;
    } else if (g_str_has_prefix(text, "=>")) {
        length = 2;
    }
    return length;
}

static bool redirects(const char *token, size_t length) {
    static const char *const words[] = {"case", "default", "else", "catch", "static", "=>"};
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
        if (strlen(words[i]) == length && memcmp(token, words[i], length) == 0)
            return true;
    return false;
}

static Outline outline_of(const char *text) {
    Outline outline = {.code = g_string_new(NULL)};
    bool spaced = false;
    bool starts_line = true;
    for (size_t length; *text; text += length) {
        if ((length = spacing_length(text, &outline.ends_in_comment)) > 0) {
            spaced = true;
            starts_line |= *text == '\n';
            continue;
        }
        length = token_length(text);
        outline.has_directive |= starts_line && *text == '#';
        outline.statements += *text == ';';
        outline.depth += (*text == '{') - (*text == '}');
        outline.redirects |= redirects(text, length);
        if (spaced && outline.code->len > 0) /* a directive ends with its line */
            g_string_append_c(outline.code, starts_line && outline.has_directive ? '\n' : ' ');
        g_string_append_len(outline.code, text, (gssize)length);
        spaced = starts_line = false;
    }
    return outline;
}

EditScope edit_scope(const Edit *edit) {
    g_auto(Outline) before = outline_of(edit->removed->str);
    g_auto(Outline) after = outline_of(edit->added->str);
    if (before.ends_in_comment != after.ends_in_comment)
        return SCOPE_UNKNOWN;
    if (g_string_equal(before.code, after.code))
        return SCOPE_NOTHING;
    if (before.has_directive || after.has_directive)
        return SCOPE_UNKNOWN;
    if (before.redirects || after.redirects || before.depth != after.depth)
        return SCOPE_FUNCTION;
    return before.statements == after.statements && before.code->len > 0 && after.code->len > 0
               ? SCOPE_LINES
               : SCOPE_NEIGHBOURS;
}
