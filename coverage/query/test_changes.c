#include "coverage/query/test_changes.h"

#include "coverage/diff/line_map.h"
#include "coverage/diff/outline.h"
#include "coverage/diff/text_before.h"
#include "coverage/query/test_files.h"
#include "coverage/query/unnamed_tests.h"
#include "shared/base/writer.h"

void test_changes_clear(TestChanges *changes) {
    g_ptr_array_unref(changes->present);
    g_ptr_array_unref(changes->removed);
}

/* ---- lit: a file is a test ---- */

static char *lit_name(const TestIndex *index, const char *path, const char *const *tops) {
    g_autofree char *base = g_path_get_basename(path);
    const IndexedTest *tests = index_tests(index);
    for (uint32_t i = 0; i < index_test_count(index); i++)
        if (g_str_has_suffix(tests[i].name, base) && test_is_file(index, i, path, tops))
            return g_strdup(tests[i].name);
    return test_name_of_file(index, path, tops);
}

static void read_lit_file(TestChanges *changes, const TestIndex *index, const ChangedFile *file,
                          const char *const *tops) {
    char *present = file->new_path ? lit_name(index, file->new_path, tops) : NULL;
    bool leaves_path = g_strcmp0(file->path, file->new_path) != 0;
    char *removed = leaves_path ? lit_name(index, file->path, tops) : NULL;
    if (present)
        g_ptr_array_add(changes->present, present);
    if (removed)
        g_ptr_array_add(changes->removed, removed);
    changes->is_all = (present || !file->new_path) && (removed || !leaves_path);
}

/* ---- --commands: a line is a test ---- */

/* Adds `step` to the number of times that each command of a text occurs. */
static void count_commands(GHashTable *counts, Bytes text, int step) {
    g_autoptr(GArray) lines = text_lines(text);
    for (guint i = 0; i < lines->len; i++) {
        g_autofree char *line = g_strstrip(text_of_bytes(g_array_index(lines, Bytes, i)));
        int count = GPOINTER_TO_INT(g_hash_table_lookup(counts, line));
        if (*line && *line != '#')
            g_hash_table_insert(counts, g_steal_pointer(&line), GINT_TO_POINTER(count + step));
    }
}

static bool lists_most_tests(GHashTable *commands, const TestIndex *index) {
    uint32_t listed = 0;
    for (uint32_t i = 0; i < index_test_count(index); i++)
        listed += g_hash_table_contains(commands, index_tests(index)[i].name);
    return listed > index_test_count(index) / 2;
}

static void read_command_list(TestChanges *changes, const TestIndex *index, const ChangedFile *file,
                              const char *top) {
    g_autofree char *local = g_canonicalize_filename(file->path, top);
    g_autoptr(GBytes) text = text_before(file, local);
    g_autoptr(GHashTable) before = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    if (text)
        count_commands(before, bytes_of(text), 1);
    if (!lists_most_tests(before, index))
        return;
    g_autoptr(GHashTable) gains = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < file->edits->len; i++) {
        count_commands(gains, bytes_written(g_array_index(file->edits, Edit, i).removed), -1);
        count_commands(gains, bytes_written(g_array_index(file->edits, Edit, i).added), 1);
    }
    GHashTableIter each;
    g_hash_table_iter_init(&each, gains);
    for (gpointer command, gain; g_hash_table_iter_next(&each, &command, &gain);) {
        int old = GPOINTER_TO_INT(g_hash_table_lookup(before, command));
        int new = old + GPOINTER_TO_INT(gain);
        for (int use = MIN(old, new) + 1; use <= MAX(old, new); use++)
            g_ptr_array_add(new > old ? changes->present : changes->removed,
                            use > 1 ? g_strdup_printf("%s #%d", (char *)command, use)
                                    : g_strdup(command));
    }
    changes->is_all = true;
}

/* ---- googletest, Rust, ctest and meson: a source defines tests ---- */

/* Without the "PROGRAM :: " that a job of several programs puts first. */
static const char *own_name(const char *name) {
    const char *separator = strstr(name, SUITE_SEPARATOR);
    return separator ? separator + strlen(SUITE_SEPARATOR) : name;
}

/* The index's name for googletest's `name`, or NULL if its program cannot be told. */
static char *gtest_name(const TestIndex *index, const char *name) {
    size_t suite_length = strcspn(name, ".") + 1;
    bool has_programs = false;
    for (uint32_t i = 0; i < index_test_count(index); i++) {
        const char *other = index_tests(index)[i].name;
        if (strncmp(own_name(other), name, suite_length) == 0)
            return g_strdup_printf("%.*s%s", (int)(own_name(other) - other), other, name);
        has_programs |= own_name(other) != other;
    }
    return has_programs ? NULL : g_strdup(name);
}

static bool has_gtest_names(const TestIndex *index) {
    g_autoptr(GRegex) form = g_regex_new("^\\w+\\.\\w+$", G_REGEX_RAW, 0, NULL);
    for (uint32_t i = 0; i < index_test_count(index); i++)
        if (g_regex_match(form, own_name(index_tests(index)[i].name), 0, NULL))
            return true;
    return false;
}

/* Returns how many tests the text defines that it cannot name. */
static guint read_gtests(const TestIndex *index, const char *text, GPtrArray *names) {
    g_autoptr(GRegex) macro =
        g_regex_new("^[ \\t]*(?:TEST(?:_F)?\\s*\\(\\s*(\\w+)\\s*,\\s*(\\w+)\\s*\\)|"
                    "(?:TEST(?:_[FP])?|TYPED_TEST(?:_P)?|INSTANTIATE_\\w+_P)\\s*\\()",
                    G_REGEX_RAW | G_REGEX_MULTILINE, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(macro, text, 0, &match) || !has_gtest_names(index))
        return 0;
    guint unnamed = 0;
    for (; g_match_info_matches(match); g_match_info_next(match, NULL)) {
        g_autofree char *own = g_match_info_expand_references(match, "\\1.\\2", NULL);
        char *name = g_str_equal(own, ".") ? NULL : gtest_name(index, own);
        if (name)
            g_ptr_array_add(names, name);
        unnamed += !name;
    }
    return unnamed;
}

static bool has_rust_source(const TestIndex *index) {
    for (guint i = 0; i < index_paths(index)->len; i++)
        if (g_str_has_suffix(index_paths(index)->pdata[i], ".rs"))
            return true;
    return false;
}

static void read_definitions(TestChanges *changes, const TestIndex *index, const ChangedFile *file,
                             const char *top) {
    g_autoptr(GString) added = g_string_new(NULL);
    for (guint i = 0; i < file->edits->len; i++)
        write_bytes(added, bytes_written(g_array_index(file->edits, Edit, i).added));
    if (language_of(file->path) == LANGUAGE_C)
        changes->has_unnamed = read_gtests(index, added->str, changes->present) > 0;
    else if (language_of(file->path) == LANGUAGE_RUST)
        changes->has_unnamed =
            g_regex_match_simple("#\\[(\\w+::)*test\\b", added->str, G_REGEX_RAW, 0) &&
            has_rust_source(index);
    else if (g_str_has_suffix(file->path, "CMakeLists.txt") ||
             g_str_has_suffix(file->path, ".cmake") || g_str_has_suffix(file->path, "meson.build"))
        changes->has_unnamed =
            g_regex_match_simple("^\\s*(add_)?test\\s*\\(", added->str,
                                 G_REGEX_RAW | G_REGEX_MULTILINE | G_REGEX_CASELESS, 0);
    g_autofree char *local = g_canonicalize_filename(file->path, top);
    changes->has_unnamed =
        changes->has_unnamed || adds_unnamed_tests(index, file, local, changes->present->len > 0);
}

TestChanges test_changes_of(const TestIndex *index, const ChangedFile *file,
                            const char *const *tops) {
    TestChanges changes = {.present = g_ptr_array_new_with_free_func(g_free),
                           .removed = g_ptr_array_new_with_free_func(g_free)};
    read_lit_file(&changes, index, file, tops);
    if (!changes.is_all && !file->whole && language_of(file->path) == LANGUAGE_OTHER)
        read_command_list(&changes, index, file, *tops);
    if (!changes.is_all)
        read_definitions(&changes, index, file, *tops);
    return changes;
}
