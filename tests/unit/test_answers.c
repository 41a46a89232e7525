/* The parsers behind tests-for and affected, on what the end-to-end suites are too small to hold.
 */
#include "coverage/diff/edit_scope.h"
#include "coverage/diff/line_map.h"
#include "coverage/index/hit_set.h"
#include "coverage/index/probe_map.h"
#include "coverage/index/test_set.h"
#include "coverage/query/function_query.h"
#include "shared/base/writer.h"
#include "tests/unit/checks.h"

/* ---- Patches ---- */

/* "path (why whole) LINE+COUNT...;" for each file, or the error. */
static char *describe_patch(const char *diff) {
    g_autofree char *copy = g_strdup(diff);
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) patch = patch_parse(copy, &error);
    if (!patch)
        return g_strdup(error->message);
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < patch->len; i++) {
        const ChangedFile *file = patch->pdata[i];
        g_string_append(text, file->path);
        if (file->whole)
            g_string_append_printf(text, " (%s)", file->whole);
        for (guint k = 0; k < file->edits->len; k++) {
            const Edit *edit = &g_array_index(file->edits, Edit, k);
            g_string_append_printf(text, " %u+%u", edit->first_line, edit->line_count);
        }
        g_string_append_c(text, ';');
    }
    return g_string_free(text, FALSE);
}

#define NAMES "--- a/x.c\n+++ b/x.c\n"
#define UNENDED "\\ No newline at end of file\n"

static void test_patches(void) {
    static const char *const cases[][2] = {
        {"--- /dev/null\n+++ b/x.c\n@@ -0,0 +1 @@\n+new\n", "x.c (it is new) 1+0;"},
        {"--- /dev/null\n+++ s/x.c\n@@ -0,0 +1 @@\n+new\n", "s/x.c (it is new) 1+0;"},
        {"--- a/x.c\n+++ /dev/null\n@@ -1 +0,0 @@\n-old\n", "x.c (it is deleted) 1+1;"},
        {"diff --git a/x y b/x y\ndeleted file mode 100644\n", "x y (it is deleted);"},
        {"Only in src/sub: x.c\n", "src/sub/x.c (it is new or deleted);"},
        {"Binary files a/x.o and b/x.o differ\n", "x.o (the diff does not show its lines);"},
        {"Binary files a/this and that.o and b/this and that.o differ\n",
         "this and that.o (the diff does not show its lines);"},
        {NAMES "@@ -3 +3 @@\n-old\n" UNENDED "+new\n" UNENDED, "x.c 3+1;"},
        {"Submodule l 1234567..89abcde:\n  > More\n",
         "l (it is a submodule, and the diff does not show its files);"},
        {"Submodule l contains modified content\nSubmodule l 1234567..89abcde:\n"
         "--- a/l/x.c\n+++ b/l/x.c\n@@ -3 +3 @@\n-old\n+new\n",
         "l/x.c 3+1;"},
        {NAMES "@@ -x +3 @@\n", "line 3 is not a hunk's heading"},
        {NAMES "@@ -3,x +3 @@\n", "line 3 is not a hunk's heading"},
        {NAMES "@@ -4294967297 +3 @@\n", "line 3 is not a hunk's heading"},
        {NAMES "@@ -3 +3 @@\n-old\n-older\n+new\n", "the hunk at line 3 is cut short at line 5"},
        {NAMES "@@ -3,2 +3,2 @@\n same\nprose\n", "the hunk at line 3 is cut short at line 5"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *text = describe_patch(cases[i][0]);
        g_assert_cmpstr(text, ==, cases[i][1]);
    }
}

static void test_edit_scopes(void) {
    static const struct {
        const char *path;
        const char *above; /* the file's earlier lines; NULL if they are not known */
        const char *removed;
        const char *added;
        EditScope scope;
    } cases[] = {
        {"a.c", "", "f(); // else {\n", "f(); // \"\n", SCOPE_NOTHING},
        {"a.c", "/* it's\n", "case 1: {\n", "don't\n", SCOPE_NOTHING},
        {"a.c", "n = 1'000; /*\n", "a\n", "b\n", SCOPE_NOTHING},
        {"a.c", "#if 0\ndon't\n#endif\n", "// a\n", "// b\n", SCOPE_NOTHING},
        {"a.c", "s = R\"x()\")x\";\n", "// a\n", "// b\n", SCOPE_NOTHING},
        {"a.c", "#define A \\\n", " f();  \\\n", "  f(); \\\n", SCOPE_NOTHING},
        {"a.rs", "fn f<'a>(s: &'a str) { '\"';\n", "// a\n", "// b\n", SCOPE_NOTHING},
        {"a.c", NULL, "// a\n", "// b\n", SCOPE_NEIGHBOURS},
        {"a.f90", "", "s = a // b\n", "s = a // c\n", SCOPE_LINES},
        {"a.c", "", "f(\"// a\");\n", "f(\"// b\");\n", SCOPE_LINES},
        {"a.c", "s = R\"x()\"\n", "// a\n", "// b\n", SCOPE_LINES},
        {"a.c", "s = R\"(\n", "", "\n", SCOPE_NEIGHBOURS},
        {"a.c", "s = \"a\\\n", " b\";\n", "  b\";\n", SCOPE_LINES},
        {"a.c", "", "s = R\"(\" a)\";\n", "s = R\"(\"  a)\";\n", SCOPE_LINES},
        {"a.rs", "let s = \"\n", "a b\n", "a  b\n", SCOPE_LINES},
        {"a.rs", "let s = r#\"\"\n", "// a\n", "// b\n", SCOPE_LINES},
        {"a.rs", "", "/// Help\n", "/// More help\n", SCOPE_LINES},
        {"a.c", "", "// a\n", "// a \\\n", SCOPE_UNKNOWN},
        {"a.c", "#define A \\\n", "", "// a\n", SCOPE_UNKNOWN},
        {"a.c", "#define A \\\n", "", "\n", SCOPE_UNKNOWN},
        {"a.c", "", "#include <a//b.h>\n", "#include <a//c.h>\n", SCOPE_UNKNOWN},
        {"a.c", "/*\n", "// a */\n", "// a\n", SCOPE_UNKNOWN},
        {"a.rs", "", "/* a */\n", "/* /* a */\n", SCOPE_UNKNOWN},
        {"a.c", "", "f();\n", "f(); /* the rest is off\n", SCOPE_UNKNOWN},
        {"a.rs", "", "1 => f(),\n", "2 => f(),\n", SCOPE_FUNCTION},
        {"a.c", "", "f();\n", "} { f();\n", SCOPE_FUNCTION},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        const char *above = cases[i].above;
        g_autoptr(GArray) lines = above ? text_lines(bytes_of_text(above)) : NULL;
        g_autoptr(GArray) edits = edits_new();
        Edit edit = {lines ? lines->len + 1 : 1, *cases[i].removed != '\0',
                     g_string_new(cases[i].removed), g_string_new(cases[i].added)};
        g_array_append_val(edits, edit);
        g_autofree EditScope *scope = edit_scopes(cases[i].path, lines, edits);
        if (*scope != cases[i].scope)
            g_test_fail_printf("case %zu has the scope %d", i, *scope);
    }
}

static void test_function_queries(void) {
    static const struct {
        const char *query;
        const char *symbol;
        bool matches;
    } cases[] = {
        {"name", "_Z4nameB5cxx11v", true}, /* with an ABI tag */
        {"name()", "_Z4nameB5cxx11v", true},
        {"operators", "_Z9operatorsIiEvv", true},
        {"operator", "_Z9operatorsIiEvv", false},
        {"std::allocator::allocator", "_ZNSaIcEC2Ev", true}, /* which the symbol abbreviates */
        {"größe", "_Z7größev", true},
        {"größe", "_Z7grüßev", false},
        {"next()", "a.c:next", true},
        {"b.c:next", "a.c:next", false},
        {"a.cc:A::f", "lib/a.cc;_ZN12_GLOBAL__N_11A1fEv", true},
        {"n::f", "a.cc:_ZN1n12_GLOBAL__N_11fEv", true},
        {"f::$_0", "a.cc:_ZZ1fiENK3$_0clEv", true},
        {"f(int)::$_0::operator()", "a.cc:_ZZ1fiENK3$_0clEv", true},
        {"f(char)::$_0", "a.cc:_ZZ1fiENK3$_0clEv", false},
        {"const char *f(const A &)", "_Z1fRKN1n1AE", true},
        {"f(A &)", "_Z1fRKN1n1AE", false},
        {"f(m::A const&)", "_Z1fRKN1n1AE", false},
        {"A::f<char>", "_ZN1AILj4EE1fIcEEvv", true},
        {"A<4>::f", "_ZN1AILj4EE1fIcEEvv", true},
        {"A<5>::f", "_ZN1AILj4EE1fIcEEvv", false},
        {"A::operator B", "_ZNK1AcvN1n1BEEv", true},
        {"B", "_ZNK1AcvN1n1BEEv", false},
        {"operator<<", "_ZlsIiEv1AT_", true},
        {"operator<", "_ZlsIiEv1AT_", false},
        {"Show::show", "_RNvXCs1_1pNtB2_5MeterNtB2_4Show4show", true},
        {"<Meter as Other>::show", "_RNvXCs1_1pNtB2_5MeterNtB2_4Show4show", false},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(FunctionQuery) query = function_query_new(cases[i].query);
        if (function_query_matches(query, cases[i].symbol) != cases[i].matches)
            g_test_fail_printf("'%s' and %s", cases[i].query, cases[i].symbol);
    }
}

/* ---- Stored forms ---- */

static void test_sets_of_every_size(void) {
    g_autoptr(GRand) dice = g_rand_new_with_seed(1);
    for (uint32_t tests = 1; tests < 200; tests++) {
        g_autoptr(GString) turns = g_string_new(NULL);
        g_autofree bool *members = g_new0(bool, tests);
        int longest = tests % 3 ? 3 : 100; /* short runs are stored as bits, long ones as turns */
        for (uint32_t end = 0, first;
             (first = end + (uint32_t)g_rand_int_range(dice, 1, 3)) < tests;) {
            write_uleb(turns, first - end);
            end = first + (uint32_t)g_rand_int_range(dice, 1, longest);
            end = MIN(end, tests);
            write_uleb(turns, end - first);
            memset(members + first, true, end - first);
        }
        g_autoptr(GBytes) stored = test_set_store(bytes_written(turns), tests);
        g_autoptr(TestSet) set = test_set_new(tests);
        g_assert_true(test_set_add_stored(set, bytes_of(stored)));
        for (uint32_t test = 0; test < tests; test++)
            g_assert_cmpint(test_set_has(set, test), ==, members[test]);
    }
}

static void test_malformed_sets(void) {
    const Bytes malformed[] = {LITERAL(""),        LITERAL("X"),      LITERAL("B\1"),
                               LITERAL("B\1\1\1"), LITERAL("B\1\4"),  LITERAL("T\1"),
                               LITERAL("T\x0b\0"), LITERAL("T\x09\2")};
    g_autoptr(TestSet) set = test_set_new(10);
    for (size_t i = 0; i < G_N_ELEMENTS(malformed); i++)
        g_assert_false(test_set_add_stored(set, malformed[i]));
    g_assert_true(test_set_add_stored(set, LITERAL("B\1\2")));
    g_assert_true(test_set_add_stored(set, LITERAL("T\x08\2")));
    g_assert_cmpuint(test_set_count(set), ==, 3);
}

static void test_malformed_hit_sets(void) {
    const Bytes malformed[] = {LITERAL("\0"),       LITERAL("\0\0"),     LITERAL("\0\2\1"),
                               LITERAL("\x09\1\1"), LITERAL("\7\2\1\1"), LITERAL("\7\1\1\0\1\1")};
    uint8_t bits[8];
    for (size_t i = 0; i < G_N_ELEMENTS(malformed); i++)
        g_assert_false(hit_set_decode(malformed[i], 64, bits));
    g_assert_true(hit_set_decode(LITERAL("\1\1\5\5\1\6"), 64, bits));
    assert_bytes(((Bytes){bits, sizeof bits}), LITERAL("\0\5\0\0\0\0\0\6"));
}

#define PROBE_MAP(rest) LITERAL("\1\0\0\0the module's id!" rest)

static void test_malformed_probe_maps(void) {
    Bytes sound = PROBE_MAP("\1\2\1a.c\0\0\0\1\1\1\1\2");
    g_autoptr(ProbeMap) probe_map = probe_map_decode(sound, NULL);
    g_autoptr(GBytes) again = probe_map_encode(probe_map);
    assert_bytes(bytes_of(again), sound);
    const Bytes malformed[] = {
        LITERAL("\2\0\0\0the module's id!\0\0"),
        PROBE_MAP("\1\0\0"),                    /* a function without a probe */
        PROBE_MAP("\1\x81\x80\x80\x80\1\0"),    /* too many probes */
        PROBE_MAP("\1\2\1a.c"),                 /* a path without an end */
        PROBE_MAP("\1\2\1a.c\0\1\0\1\1\1\1\2"), /* an area's file, */
        PROBE_MAP("\1\2\1a.c\0\0\5\1\1\1\1\2"), /* kind */
        PROBE_MAP("\1\2\1a.c\0\0\0\1\1\1\1\3"), /* and probe */
    };
    for (size_t i = 0; i < G_N_ELEMENTS(malformed); i++) {
        g_autoptr(GError) error = NULL;
        g_assert_null(probe_map_decode(malformed[i], &error));
        assert_refused(error, "a module's probe map is damaged, or of another version of covfarm");
    }
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/answers/patches", test_patches);
    g_test_add_func("/answers/edit-scopes", test_edit_scopes);
    g_test_add_func("/answers/function-queries", test_function_queries);
    g_test_add_func("/answers/sets", test_sets_of_every_size);
    g_test_add_func("/answers/malformed-sets", test_malformed_sets);
    g_test_add_func("/answers/malformed-hit-sets", test_malformed_hit_sets);
    g_test_add_func("/answers/malformed-probe-maps", test_malformed_probe_maps);
    return g_test_run();
}
