#include "coverage/query/unnamed_tests.h"

#include "coverage/diff/outline.h"
#include "coverage/diff/text_before.h"
#include "coverage/query/test_files.h"
#include "shared/base/writer.h"

/* A lit test's file, or a shell command: with a path, an option, a pipe, or a file as an argument.
 */
#define FILE_OR_COMMAND                                                                            \
    SUITE_SEPARATOR ".*\\.[a-z0-9+]{1,8}$|(^| )(\\.{0,2}/|--?\\w|[<>|])| \\S+\\.\\w+( |$)"

/* Each of the next three has two groups: what is called, and its first line of arguments. */

/* A macro that begins a line, or that a body follows: CASE(name), Scenario(a, b) {, cases! {. */
#define MACRO_USE                                                                                  \
    "(?|^([A-Z][A-Z0-9_]+|\\w*Test\\w*|[\\w:]+!)[ \\t]*[({\\[](.*)|"                               \
    "^[ \\t]*(?![A-Z_]*(?:FOR|EACH))([A-Z][A-Z0-9_]+|Test)[ \\t]*\\((.*)\\)\\s*\\{)"
#define TEST_ATTRIBUTE "#\\[([\\w:]*(?:test|case|quickcheck)\\w*)(.*)"
/* Any call or row of a table that begins a line. */
#define CALL "^[ \\t]*([\\w:.>-]+!?[ \\t]*\\(|\\{|\\()(.*)"

static bool has_only_files_and_commands(const TestIndex *index) {
    g_autoptr(GRegex) form = g_regex_new(FILE_OR_COMMAND, G_REGEX_RAW, 0, NULL);
    for (uint32_t i = 0; i < index_test_count(index); i++)
        if (!g_regex_match(form, index_tests(index)[i].name, 0, NULL))
            return false;
    return true;
}

typedef struct {
    char *callee;
    char *arguments;
} Call;

static void call_clear(void *call) {
    g_free(((Call *)call)->callee);
    g_free(((Call *)call)->arguments);
}

static GArray *calls_in(const char *pattern, const char *text) {
    GArray *calls = g_array_new(FALSE, FALSE, sizeof(Call));
    g_array_set_clear_func(calls, call_clear);
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW | G_REGEX_MULTILINE, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(regex, text, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        Call call = {g_strstrip(g_match_info_fetch(match, 1)), g_match_info_fetch(match, 2)};
        g_array_append_val(calls, call);
    }
    return calls;
}

typedef struct {
    GString *added;
    GString *removed;
} EditedText;

static void edited_text_clear(EditedText *text) {
    g_string_free(text->added, TRUE);
    g_string_free(text->removed, TRUE);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(EditedText, edited_text_clear)

static EditedText edited_text(const ChangedFile *file) {
    EditedText text = {g_string_new(NULL), g_string_new(NULL)};
    for (guint i = 0; i < file->edits->len; i++) {
        write_bytes(text.added, bytes_written(g_array_index(file->edits, Edit, i).added));
        write_bytes(text.removed, bytes_written(g_array_index(file->edits, Edit, i).removed));
    }
    return text;
}

/* The callees of the calls that the change adds, and does not merely move. */
static GHashTable *new_callees(const char *pattern, const EditedText *text) {
    g_autoptr(GHashTable) removed = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GArray) before = calls_in(pattern, text->removed->str);
    for (guint i = 0; i < before->len; i++) {
        const Call *call = &g_array_index(before, Call, i);
        g_hash_table_add(removed, g_strconcat(call->callee, call->arguments, NULL));
    }
    GHashTable *callees = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GArray) after = calls_in(pattern, text->added->str);
    for (guint i = 0; i < after->len; i++) {
        const Call *call = &g_array_index(after, Call, i);
        g_autofree char *whole = g_strconcat(call->callee, call->arguments, NULL);
        if (!g_hash_table_remove(removed, whole))
            g_hash_table_add(callees, g_strdup(call->callee));
    }
    return callees;
}

/* Each test's name, and each of its ends that follows a separator. They borrow from the index. */
static GHashTable *name_ends(const TestIndex *index) {
    GHashTable *ends = g_hash_table_new(g_str_hash, g_str_equal);
    for (uint32_t i = 0; i < index_test_count(index); i++) {
        const char *name = index_tests(index)[i].name;
        for (const char *end = name; *end; end++)
            if ((end == name || strchr(" ./:", end[-1])) && !g_ascii_isdigit(*end))
                g_hash_table_add(ends, (char *)end);
    }
    return ends;
}

static bool names_a_test(const char *arguments, GHashTable *ends) {
    g_auto(GStrv) words = g_strsplit_set(arguments, "\",;(){}&", -1);
    for (char **word = words; *word; word++) {
        const char *name = g_strstrip(*word);
        if (g_hash_table_contains(ends, name + (*name == '/')))
            return true;
    }
    return false;
}

/* As with RUN(parses_numbers) or {"numbers", parse}: the file already has a call of the same kind,
 * one of whose arguments is the name of a known test. */
static bool registers_tests(const TestIndex *index, const ChangedFile *file, const char *local_path,
                            const EditedText *text) {
    g_autoptr(GHashTable) callees = new_callees(CALL, text);
    if (g_hash_table_size(callees) == 0)
        return false;
    g_autoptr(GBytes) whole = text_before(file, local_path);
    g_autoptr(GString) before = g_string_new(NULL);
    if (whole)
        write_bytes(before, bytes_of(whole));
    for (guint i = 0; !whole && i < file->hunks->len; i++)
        write_bytes(before, bytes_written(g_array_index(file->hunks, Hunk, i).old.text));
    g_autoptr(GHashTable) ends = name_ends(index);
    g_autoptr(GArray) calls = calls_in(CALL, before->str);
    for (guint i = 0; i < calls->len; i++) {
        const Call *call = &g_array_index(calls, Call, i);
        if (g_hash_table_contains(callees, call->callee) && names_a_test(call->arguments, ends))
            return true;
    }
    return false;
}

static bool uses_macro(const EditedText *text, bool names_gtests) {
    g_autoptr(GHashTable) callees = new_callees(MACRO_USE, text);
    g_hash_table_remove(callees, "macro_rules!");
    if (names_gtests) {
        g_hash_table_remove(callees, "TEST");
        g_hash_table_remove(callees, "TEST_F");
    }
    g_autoptr(GHashTable) attributes = new_callees(TEST_ATTRIBUTE, text);
    return g_hash_table_size(callees) + g_hash_table_size(attributes) > 0;
}

/* A build file can add tests in any number of ways, and so can a script or a file of cases. */
static bool may_list_tests(const char *path) {
    return g_regex_match_simple(
        "(^|/)(CMakeLists\\.txt|meson\\.build|Makefile(\\.\\w+)?|Cargo\\.toml)$|"
        "\\.(cmake|mk)$|test",
        path, G_REGEX_RAW | G_REGEX_CASELESS, 0);
}

bool adds_unnamed_tests(const TestIndex *index, const ChangedFile *file, const char *local_path,
                        bool names_gtests) {
    if (!file->new_path || has_only_files_and_commands(index))
        return false;
    g_auto(EditedText) text = edited_text(file);
    if (language_of(file->new_path) == LANGUAGE_OTHER)
        return may_list_tests(file->new_path) &&
               (file->whole || g_regex_match_simple("^[ \\t]*[^#\\s]", text.added->str,
                                                    G_REGEX_RAW | G_REGEX_MULTILINE, 0));
    return uses_macro(&text, names_gtests) || registers_tests(index, file, local_path, &text);
}
