#include "coverage/diff/patch.h"

#include "shared/base/error.h"
#include "shared/os/files.h"

#define NO_FILE "/dev/null"
#define BLANKS " \t\r"

static const char hidden_submodule[] = "it is a submodule, and the diff does not show its files";

typedef struct {
    char *rest;
    char *line; /* NULL at the end */
    size_t line_number;
    size_t margin; /* the blanks before every line, in a patch that was pasted with an indent */
    Patch *patch;
    ChangedFile *file;
    bool in_git_header; /* so that "---" belongs to `file` */
} Parser;

static bool ends_line(char character) {
    return character == '\n' || character == '\0';
}

static size_t common_margin(const char *text) {
    size_t margin = SIZE_MAX;
    while (*text && margin > 0) {
        size_t blanks = strspn(text, BLANKS);
        if (!ends_line(text[blanks]))
            margin = MIN(margin, blanks);
        text += strcspn(text, "\n");
        text += *text == '\n';
    }
    return margin;
}

/* The next line, without moving on to it. It ends at a line end; after the last it is empty. */
static const char *peek_line(const Parser *parser) {
    const char *line = parser->rest ? parser->rest : "";
    line += byte_order_mark_size(line);
    return line + MIN(parser->margin, strspn(line, BLANKS));
}

static void next_line(Parser *parser) {
    parser->line_number++;
    parser->line = NULL;
    if (!parser->rest || !*parser->rest)
        return;
    parser->rest += peek_line(parser) - parser->rest;
    parser->line = strsep(&parser->rest, "\n");
    for (size_t length = strlen(parser->line); length > 0 && parser->line[length - 1] == '\r';)
        parser->line[--length] = '\0';
}

static const char *after_prefix(const char *text, const char *prefix) {
    return g_str_has_prefix(text, prefix) ? text + strlen(prefix) : NULL;
}

/* ---- Files ---- */

static void edit_clear(Edit *edit) {
    g_string_free(edit->removed, TRUE);
    g_string_free(edit->added, TRUE);
}

GArray *edits_new(void) {
    GArray *edits = g_array_new(FALSE, FALSE, sizeof(Edit));
    g_array_set_clear_func(edits, (GDestroyNotify)edit_clear);
    return edits;
}

static void hunk_clear(Hunk *hunk) {
    g_string_free(hunk->old.text, TRUE);
    g_string_free(hunk->new.text, TRUE);
}

static void changed_file_free(ChangedFile *file) {
    g_array_unref(file->hunks);
    g_free(file->new_path);
    g_free(file->old_blob);
    g_array_unref(file->edits);
    g_free(file->path);
    g_free(file);
}

Patch *patch_new(void) {
    return g_ptr_array_new_with_free_func((GDestroyNotify)changed_file_free);
}

ChangedFile *patch_add_file(Patch *patch, char *path, const char *whole) {
    ChangedFile *file = g_new(ChangedFile, 1);
    *file = (ChangedFile){.path = path,
                          .whole = whole,
                          .edits = edits_new(),
                          .hunks = g_array_new(FALSE, FALSE, sizeof(Hunk)),
                          .new_path = g_strdup(path)};
    g_array_set_clear_func(file->hunks, (GDestroyNotify)hunk_clear);
    g_ptr_array_add(patch, file);
    return file;
}

/* Takes the path over. */
static void start_file(Parser *parser, char *path, const char *whole) {
    parser->file = patch_add_file(parser->patch, path, whole);
    parser->in_git_header = false;
}

/* It ends at the tab before its time. A copy from a terminal has spaces in place of that tab. */
static char *read_bare_name(const char *text) {
    g_auto(GStrv) parts =
        g_regex_split_simple("\t| \\d{4}-\\d\\d-\\d\\d \\d\\d:", text, G_REGEX_RAW, 0);
    return g_strdup(*parts ? g_strchomp(*parts) : "");
}

/* A name may be quoted as in C. `end`, which may be NULL, is set after a quoted one. */
static char *read_name(const char *text, const char **end) {
    text += strspn(text, BLANKS);
    if (*text != '"')
        return read_bare_name(text);
    const char *close = text + 1;
    while (*close && *close != '"' && (*close != '\\' || close[1]))
        close += *close == '\\' ? 2 : 1;
    if (end)
        *end = close + (*close == '"');
    g_autofree char *escaped = g_strndup(text + 1, (size_t)(close - text - 1));
    return g_strcompress(escaped);
}

/* The file that two names stand for: "a/x" and "b/x", "x.orig" and "x", or "x" twice. */
static char *common_path(const char *old, const char *new) {
    const char *old_tail = strchr(old, '/');
    const char *new_tail = strchr(new, '/');
    const char *path = strlen(old) < strlen(new) && g_str_has_prefix(new, old) ? old : new;
    if (g_str_equal(old, NO_FILE))
        path = g_str_has_prefix(new, "b/") ? new_tail + 1 : new;
    else if (g_str_equal(new, NO_FILE))
        path = g_str_has_prefix(old, "a/") ? old_tail + 1 : old;
    else if (old_tail && new_tail && g_str_equal(old_tail, new_tail) && !g_str_equal(old, new))
        path = new_tail + 1;
    return g_strdup(g_str_has_prefix(path, "./") ? path + strlen("./") : path);
}

/* The two names may hold spaces, but are equally long unless later lines give them again. */
static void read_git_header(Parser *parser, const char *names) {
    const char *second = names + (strlen(names) / 2);
    g_autofree char *old =
        *names == '"' ? read_name(names, &second) : g_strndup(names, (size_t)(second - names));
    g_autofree char *new = read_name(second, NULL);
    start_file(parser, common_path(old, new), NULL);
    parser->in_git_header = true;
}

static void mark_deleted(ChangedFile *file) {
    file->whole = "it is deleted";
    g_clear_pointer(&file->new_path, g_free);
}

static void set_name(char **name, const char *text) {
    g_free(*name);
    *name = read_name(text, NULL);
}

static void read_git_detail(Parser *parser) {
    ChangedFile *file = parser->file;
    const char *rest;
    if ((rest = after_prefix(parser->line, "rename from "))) {
        set_name(&file->path, rest);
        file->whole = "it is renamed";
    } else if ((rest = after_prefix(parser->line, "rename to "))) {
        set_name(&file->new_path, rest);
    } else if ((rest = after_prefix(parser->line, "copy to "))) {
        set_name(&file->path, rest);
        set_name(&file->new_path, rest);
        file->whole = "it is new";
    } else if ((rest = after_prefix(parser->line, "index ")) && !file->old_blob) {
        file->old_blob = g_strndup(rest, strspn(rest, "0123456789abcdef"));
    } else if (g_str_has_prefix(parser->line, "new file mode ")) {
        file->whole = "it is new";
    } else if (g_str_has_prefix(parser->line, "deleted file mode ")) {
        mark_deleted(file);
    }
}

/* What git writes for a submodule with diff.submodule set to "log" or "diff". */
static bool read_submodule(Parser *parser) {
    if (!g_str_has_prefix(parser->line, "Submodule "))
        return false;
    g_auto(GStrv) parts = g_regex_split_simple(
        "^Submodule (.+) (?:contains modified content$|[0-9a-f]{4,}\\.{2,3}[0-9a-f]{4,}[: ])",
        parser->line, G_REGEX_RAW, 0);
    if (parts[1])
        start_file(parser, g_strdup(parts[1]), hidden_submodule);
    return parts[1] != NULL;
}

static void read_names(Parser *parser) {
    g_autofree char *old = read_name(parser->line + strlen("--- "), NULL);
    next_line(parser);
    g_assert(parser->line);
    g_autofree char *new = read_name(parser->line + strlen("+++ "), NULL);
    if (!parser->in_git_header)
        start_file(parser, common_path(old, new), NULL);
    parser->in_git_header = false;
    if (g_str_equal(old, NO_FILE))
        parser->file->whole = "it is new";
    else if (g_str_equal(new, NO_FILE))
        mark_deleted(parser->file);
}

/* "OLD and NEW". If the file's own name holds " and ", both do. */
static char *path_of_pair(const char *names) {
    g_auto(GStrv) parts = g_strsplit(names, " and ", -1);
    guint half = g_strv_length(parts) / 2;
    if (half == 0)
        return g_strdup(names);
    g_autofree char *new = g_strjoinv(" and ", parts + half);
    g_autofree char *old = g_strndup(names, strlen(names) - strlen(" and ") - strlen(new));
    return common_path(old, new);
}

/* What `diff -r` says of files whose lines it does not show. */
static void read_remark(Parser *parser) {
    const char *only = after_prefix(parser->line, "Only in ");
    const char *binary = after_prefix(parser->line, "Binary files ");
    if (only && strstr(only, ": ")) {
        g_auto(GStrv) parts = g_strsplit(only, ": ", 2);
        start_file(parser, g_build_filename(parts[0], parts[1], NULL), "it is new or deleted");
    } else if (binary && strstr(binary, " and ") && g_str_has_suffix(binary, " differ")) {
        g_autofree char *names = g_strndup(binary, strlen(binary) - strlen(" differ"));
        start_file(parser, path_of_pair(names), NULL);
    }
}

/* ---- Hunks ---- */

typedef struct {
    uint32_t line;
    uint32_t left;
} Side;

static bool read_number(const char **text, uint32_t *number) {
    if (!g_ascii_isdigit(**text))
        return false;
    guint64 value = g_ascii_strtoull(*text, (char **)text, 10);
    *number = (uint32_t)value;
    return value < G_MAXINT32;
}

/* " -LINE[,COUNT]". An empty side names the line before it. */
static bool read_side(const char **text, const char *sign, Side *side) {
    side->left = 1;
    if (!(*text = after_prefix(*text, sign)) || !read_number(text, &side->line))
        return false;
    const char *count = after_prefix(*text, ",");
    if (count && !read_number(&count, &side->left))
        return false;
    *text = count ? count : *text;
    side->line += side->left == 0;
    return side->line > 0;
}

/* The edit that reaches this line, which may have to be started. */
static Edit *edit_at(ChangedFile *file, uint32_t line) {
    GArray *edits = file->edits;
    Edit *last = edits->len > 0 ? &g_array_index(edits, Edit, edits->len - 1) : NULL;
    if (last && last->first_line + last->line_count == line)
        return last;
    Edit edit = {line, 0, g_string_new(NULL), g_string_new(NULL)};
    g_array_append_val(edits, edit);
    return &g_array_index(edits, Edit, edits->len - 1);
}

/* Mailers strip the space from a blank line. */
static bool take_hunk_line(ChangedFile *file, const char *line, Side *old, Side *new) {
    if (*line == '\\') /* No newline at end of file */
        return true;
    bool in_old = *line != '+';
    bool in_new = *line != '-';
    if ((*line && !strchr(" +-", *line)) || old->left < in_old || new->left < in_new)
        return false;
    Hunk *hunk = &g_array_index(file->hunks, Hunk, file->hunks->len - 1);
    if (in_old)
        g_string_append_c(g_string_append(hunk->old.text, line + (*line != '\0')), '\n');
    if (in_new)
        g_string_append_c(g_string_append(hunk->new.text, line + (*line != '\0')), '\n');
    if (in_old != in_new) {
        Edit *edit = edit_at(file, old->line);
        g_string_append_c(g_string_append(in_old ? edit->removed : edit->added, line + 1), '\n');
        edit->line_count += in_old;
    }
    old->line += in_old;
    old->left -= in_old;
    new->left -= in_new;
    return true;
}

/* "--" begins the next file's names or a mail's signature. */
static bool looks_like_hunk_line(const char *line) {
    return !ends_line(line[strspn(line, BLANKS)]) && strchr(" +-", *line) &&
           !g_str_has_prefix(line, "--");
}

static bool read_hunk(Parser *parser, GError **error) {
    size_t start = parser->line_number;
    const char *text = parser->line;
    Side old;
    Side new;
    if (!read_side(&text, "@@ -", &old) || !read_side(&text, " +", &new))
        return fail(error, ERROR_INVALID, "line %zu is not a hunk's heading", start);
    if (!parser->file || parser->in_git_header)
        return fail(error, ERROR_INVALID, "the hunk at line %zu belongs to no file", start);
    Hunk hunk = {{old.line, old.left, g_string_new(NULL)},
                 {new.line, new.left, g_string_new(NULL)}};
    g_array_append_val(parser->file->hunks, hunk);
    bool has_empty_line = false;
    while (old.left > 0 || new.left > 0) {
        next_line(parser);
        if (!parser->line || !take_hunk_line(parser->file, parser->line, &old, &new))
            return fail(error, ERROR_INVALID, "the hunk at line %zu is cut short at line %zu",
                        start, parser->line_number);
        has_empty_line |= !*parser->line;
    }
    /* An empty line that was added would count as context, and move the edits after it. */
    if (has_empty_line && looks_like_hunk_line(peek_line(parser)))
        return fail(error, ERROR_INVALID,
                    "the hunk at line %zu is longer than its heading says: was a blank line added?",
                    start);
    return true;
}

static bool read_line(Parser *parser, GError **error) {
    const char *line = g_strchomp(parser->line);
    const char *names = after_prefix(line, "diff --git ");
    if (g_str_has_prefix(line, "diff --cc ") || g_str_has_prefix(line, "diff --combined "))
        return fail(error, ERROR_INVALID,
                    "line %zu begins a merge's combined diff; give the diff against one parent",
                    parser->line_number);
    if (g_str_has_prefix(line, "@@ -"))
        return read_hunk(parser, error);
    if (read_submodule(parser))
        return true;
    if (names)
        read_git_header(parser, names);
    else if (g_str_has_prefix(line, "--- ") && g_str_has_prefix(peek_line(parser), "+++ "))
        read_names(parser);
    else if (parser->in_git_header)
        read_git_detail(parser);
    else
        read_remark(parser);
    return true;
}

/* A submodule's files follow it, if they are shown. */
static void drop_shown_submodules(Patch *patch) {
    for (guint i = patch->len; i-- > 1;) {
        const ChangedFile *file = patch->pdata[i - 1];
        const char *rest = after_prefix(((const ChangedFile *)patch->pdata[i])->path, file->path);
        if (file->whole == hidden_submodule && rest && (*rest == '/' || !*rest))
            g_ptr_array_remove_index(patch, i - 1);
    }
}

static void explain_files(Patch *patch) {
    drop_shown_submodules(patch);
    g_autoptr(GHashTable) paths = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < patch->len; i++) {
        ChangedFile *file = patch->pdata[i];
        bool again = !g_hash_table_add(paths, file->path);
        if (!file->whole && file->edits->len == 0)
            file->whole = "the diff does not show its lines";
        else if (!file->whole && again)
            file->whole = "a later patch of the series changes it again";
    }
}

Patch *patch_parse(char *text, GError **error) {
    bool blank = text[strspn(text, BLANKS "\n")] == '\0';
    if (!strchr(text, '\n')) /* elsewhere a lone CR is part of a source line */
        g_strdelimit(text, "\r", '\n');
    g_autoptr(GPtrArray) patch = patch_new();
    Parser parser = {.rest = text, .margin = common_margin(text), .patch = patch};
    for (next_line(&parser); parser.line; next_line(&parser))
        if (!read_line(&parser, error))
            return NULL;
    if (patch->len == 0 && !blank) {
        fail(error, ERROR_INVALID, "it holds no unified diff, as 'git diff' or 'diff -u' writes");
        return NULL;
    }
    explain_files(patch);
    return g_steal_pointer(&patch);
}
