#include "coverage/diff/outline.h"

#include <stdio.h>
#include <string.h>

enum {
    LONGEST_DELIMITER = 255
};

Language language_of(const char *path) {
    static const char *const c_endings[] = {"c",   "h",   "cc",  "hh",  "cpp", "hpp", "cxx", "hxx",
                                            "c++", "h++", "tcc", "ipp", "inl", "inc", "def", "cppm",
                                            "ixx", "m",   "mm",  "cu",  "cuh", "hip", NULL};
    const char *dot = strrchr(path, '.');
    g_autofree char *ending = g_ascii_strdown(dot ? dot + 1 : "", -1);
    if (g_str_equal(ending, "rs"))
        return LANGUAGE_RUST;
    return g_strv_contains(c_endings, ending) ? LANGUAGE_C : LANGUAGE_OTHER;
}

bool open_constructs_equal(const OpenConstructs *a, const OpenConstructs *b) {
    return a->construct == b->construct && g_str_equal(a->closer, b->closer) &&
           a->comment_depth == b->comment_depth && a->is_documentation == b->is_documentation &&
           a->in_directive == b->in_directive && a->is_continued == b->is_continued;
}

void outline_clear(Outline *outline) {
    g_string_free(outline->code, TRUE);
}

typedef struct {
    const char *at;
    OpenConstructs *open;
    Outline outline;
    bool is_rust;
    bool is_spaced;
    bool starts_line;
} Scan;

static bool sees(const Scan *scan, const char *text) {
    return strncmp(scan->at, text, strlen(text)) == 0;
}

static void keep(Scan *scan, size_t length) {
    if (scan->is_spaced && (scan->outline.code->len > 0 || scan->open->is_continued))
        g_string_append_c(scan->outline.code, ' ');
    g_string_append_len(scan->outline.code, scan->at, (gssize)length);
    scan->at += length;
    scan->is_spaced = scan->starts_line = scan->open->is_continued = false;
}

static void pass(Scan *scan, size_t length) {
    if (scan->open->is_documentation) {
        keep(scan, length);
        return;
    }
    scan->at += length;
    scan->is_spaced = true;
}

static void return_to_code(OpenConstructs *open) {
    open->construct = IN_CODE;
    open->closer[0] = '\0';
    open->is_documentation = false;
}

/* Of a backslash that joins the next line to this one, or 0. Compilers allow blanks after it. */
static size_t splice_length(const Scan *scan) {
    if (scan->is_rust || *scan->at != '\\')
        return 0;
    size_t length = 1 + strspn(scan->at + 1, " \t");
    return scan->at[length] == '\n' ? length + 1 : 0;
}

/* ---- Comments and strings ---- */

static void step_in_line_comment(Scan *scan) {
    if (*scan->at == '\n')
        return_to_code(scan->open);
    else
        pass(scan, MAX(splice_length(scan), 1));
}

static void step_in_block_comment(Scan *scan) {
    bool closes = sees(scan, "*/");
    bool nests = scan->is_rust && sees(scan, "/*");
    scan->starts_line |= *scan->at == '\n';
    pass(scan, closes || nests ? 2 : 1);
    scan->open->comment_depth += nests;
    if (closes && --scan->open->comment_depth == 0)
        return_to_code(scan->open);
}

static void step_in_string(Scan *scan) {
    OpenConstructs *open = scan->open;
    bool is_raw = open->construct == IN_RAW_STRING;
    if (sees(scan, open->closer)) {
        keep(scan, strlen(open->closer));
        return_to_code(open);
    } else if (!is_raw && !scan->is_rust && *scan->at == '\n') { /* as in "#error don't" */
        return_to_code(open);
    } else if (!is_raw && *scan->at == '\\' && scan->at[1]) {
        keep(scan, MAX(splice_length(scan), 2));
    } else {
        keep(scan, 1);
    }
}

static void open_comment(Scan *scan) {
    OpenConstructs *open = scan->open;
    const char *at = scan->at;
    open->construct = at[1] == '/' ? IN_LINE_COMMENT : IN_BLOCK_COMMENT;
    open->comment_depth = at[1] == '*';
    open->is_documentation =
        scan->is_rust && (at[2] == '!' || (at[2] == at[1] && at[3] != at[1] && at[3] != '/'));
    pass(scan, 2);
}

/* In Rust, a lone quote begins a lifetime. */
static bool sees_quote(const Scan *scan) {
    const char *at = scan->at;
    return *at == '"' ||
           (*at == '\'' && (!scan->is_rust || (at[1] && (at[1] == '\\' || at[2] == '\''))));
}

static void open_quotes(Scan *scan, char closer) {
    scan->open->construct = IN_QUOTES;
    snprintf(scan->open->closer, sizeof scan->open->closer, "%c", closer);
    keep(scan, 1);
}

/* After a prefix such as R or r. */
static void open_raw_string(Scan *scan) {
    const char *at = scan->at;
    if (!scan->is_rust && *at != '"')
        return;
    const char *delimiter = scan->is_rust ? at : at + 1;
    size_t length = scan->is_rust ? strspn(delimiter, "#") : strcspn(delimiter, "( \n");
    if (length > LONGEST_DELIMITER || delimiter[length] != (scan->is_rust ? '"' : '('))
        return;
    snprintf(scan->open->closer, sizeof scan->open->closer, "%s%.*s%s", scan->is_rust ? "\"" : ")",
             (int)length, delimiter, scan->is_rust ? "" : "\"");
    scan->open->construct = IN_RAW_STRING;
    keep(scan, (size_t)(delimiter - at) + length + 1);
}

/* ---- Code ---- */

static bool is_word_character(char character) {
    return g_ascii_isalnum(character) || character == '_';
}

static void take_word(Scan *scan) {
    static const char *const redirecting[] = {"case", "default", "else", "catch", "static", NULL};
    static const char *const raw_in_c[] = {"R", "LR", "uR", "UR", "u8R", NULL};
    static const char *const raw_in_rust[] = {"r", "br", "cr", NULL};
    const char *at = scan->at;
    size_t length = 1;
    while (is_word_character(at[length]) || /* or a separator of digits */
           (g_ascii_isdigit(*at) && at[length] == '\'' && is_word_character(at[length + 1])))
        length++;
    g_autofree char *word = g_strndup(at, length);
    keep(scan, length);
    scan->outline.redirects |= g_strv_contains(redirecting, word);
    if (g_strv_contains(scan->is_rust ? raw_in_rust : raw_in_c, word))
        open_raw_string(scan);
}

static void take_sign(Scan *scan) {
    Outline *outline = &scan->outline;
    char sign = *scan->at;
    if (sign == '#' && scan->starts_line && !scan->open->in_directive) {
        scan->open->in_directive = outline->has_directive = true;
        scan->is_spaced = false;
        g_string_append_c(outline->code, '\n');
    }
    outline->statements += sign == ';';
    outline->depth += (sign == '{') - (sign == '}');
    outline->least_depth = MIN(outline->least_depth, outline->depth);
    outline->redirects |= sees(scan, "=>");
    keep(scan, 1);
}

static void end_line(Scan *scan) {
    if (scan->open->in_directive)
        g_string_append_c(scan->outline.code, '\n');
    pass(scan, 1);
    scan->open->in_directive = scan->open->is_continued = false;
    scan->starts_line = true;
}

static void step_in_code(Scan *scan) {
    const GString *code = scan->outline.code;
    if (*scan->at == '\n') {
        end_line(scan);
    } else if (g_ascii_isspace(*scan->at)) {
        pass(scan, 1);
    } else if (splice_length(scan) > 0) {
        keep(scan, splice_length(scan));
        scan->open->is_continued = true;
    } else if (sees(scan, "//") || sees(scan, "/*")) {
        open_comment(scan);
    } else if (sees_quote(scan)) {
        open_quotes(scan, *scan->at);
    } else if (*scan->at == '<' && scan->open->in_directive && code->len >= strlen("include") &&
               g_str_equal(code->str + code->len - strlen("include"), "include")) {
        open_quotes(scan, '>');
    } else if (is_word_character(*scan->at)) {
        take_word(scan);
    } else {
        take_sign(scan);
    }
}

Outline outline_of(const char *text, OpenConstructs *open) {
    Scan scan = {.at = text,
                 .open = open,
                 .outline = {.code = g_string_new(NULL), .has_directive = open->in_directive},
                 .is_rust = open->language == LANGUAGE_RUST,
                 .starts_line = !open->is_continued};
    while (*scan.at) {
        if (open->construct == IN_CODE)
            step_in_code(&scan);
        else if (open->construct == IN_LINE_COMMENT)
            step_in_line_comment(&scan);
        else if (open->construct == IN_BLOCK_COMMENT)
            step_in_block_comment(&scan);
        else
            step_in_string(&scan);
    }
    return scan.outline;
}
