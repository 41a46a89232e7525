#include "coverage/diff/line_map.h"
#include "tests/unit/checks.h"

/* "OLD+COUNT>NEW+COUNT " for each change. */
static void assert_changes(const char *before, const char *after, const char *expected) {
    g_autoptr(LineMap) map = line_map_new(bytes_of_text(before), bytes_of_text(after));
    g_autoptr(GString) text = g_string_new(NULL);
    const GArray *changes = line_map_changes(map);
    for (guint i = 0; i < changes->len; i++) {
        LineChange change = g_array_index(changes, LineChange, i);
        g_string_append_printf(text, "%u+%u>%u+%u ", change.old_first, change.old_count,
                               change.new_first, change.new_count);
    }
    g_assert_cmpstr(text->str, ==, expected);
}

static void test_examples(void) {
    assert_changes("", "", "");
    assert_changes("", "a\nb\n", "1+0>1+2 ");
    assert_changes("a\nb\n", "", "1+2>1+0 ");
    assert_changes("a\nb\nc\n", "a\nx\ny\nc\nd\n", "2+1>2+2 4+0>5+1 ");
    assert_changes("a\n\nb\n", "\357\273\277a\r\n\r\nb", "");
    assert_changes("a\n", " a\n", "1+1>1+1 ");
    assert_changes("a\nb\nc\nd\n", "b\nc\nd\na\n", "1+1>1+0 5+0>4+1 ");
    /* The fewest edits would keep the braces, and lose f. */
    assert_changes("f\nx\n}\n}\n}\n", "}\n}\n}\nf\nx\n", "1+0>1+3 3+3>6+0 ");
}

/* Checks what holds for every map, and returns the number of lines that it follows. */
static guint check_map(const GString *before, const GString *after) {
    g_autoptr(LineMap) map = line_map_new(bytes_of_text(before->str), bytes_of_text(after->str));
    g_autoptr(GArray) old_lines = text_lines(bytes_of_text(before->str));
    g_autoptr(GArray) new_lines = text_lines(bytes_of_text(after->str));
    guint followed = 0;
    for (uint32_t line = 1, last = 0; line <= old_lines->len; line++) {
        uint32_t later = line_map_forward(map, line);
        if (later == 0)
            continue;
        g_assert_cmpuint(later, >, last);
        g_assert_cmpuint(line_map_backward(map, later), ==, line);
        assert_bytes(g_array_index(old_lines, Bytes, line - 1),
                     g_array_index(new_lines, Bytes, later - 1));
        last = later;
        followed++;
    }
    guint removed = 0;
    guint added = 0;
    for (guint i = 0; i < line_map_changes(map)->len; i++) {
        removed += g_array_index(line_map_changes(map), LineChange, i).old_count;
        added += g_array_index(line_map_changes(map), LineChange, i).new_count;
    }
    g_assert_cmpuint(followed + removed, ==, old_lines->len);
    g_assert_cmpuint(followed + added, ==, new_lines->len);
    g_assert_cmpuint(line_map_forward(map, 0), ==, 0);
    g_assert_cmpuint(line_map_forward(map, old_lines->len + 1), ==, 0);
    g_assert_cmpuint(line_map_backward(map, new_lines->len + 1), ==, 0);
    return followed;
}

static void test_random_edits(void) {
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < 2000; round++) {
        g_autoptr(GString) before = g_string_new(NULL);
        g_autoptr(GString) after = g_string_new(NULL);
        /* With few kinds of line, none occurs once. With 0, every line does. */
        int kinds = round % 8;
        guint kept = 0;
        for (int i = g_rand_int_range(random, 0, 60); i > 0; i--) {
            int line = kinds ? g_rand_int_range(random, 0, kinds * kinds) : i;
            int fate = g_rand_int_range(random, 0, 6);
            if (fate != 0)
                g_string_append_printf(before, "%d\n", line);
            if (fate != 1)
                g_string_append_printf(after, "%d\n", line);
            kept += fate > 1;
        }
        guint followed = check_map(before, after);
        if (kinds <= 1)
            g_assert_cmpuint(followed, >=, kept);
    }
}

/* No line occurs once, and the ends differ, so only the search for the fewest edits can help. */
static guint followed_among_repeats(int added) {
    g_autoptr(GString) before = g_string_new("x\n");
    g_autoptr(GString) after = g_string_new(NULL);
    for (int i = 0; i < 50000; i++) {
        g_string_append(before, "a\nb\n");
        g_string_append(after, i < added ? "a\nc\nb\n" : "a\nb\n");
    }
    return check_map(g_string_append(before, "y\n"), after);
}

static void test_bound(void) {
    g_assert_cmpuint(followed_among_repeats(LINE_MAP_MOST_EDITS - 2), ==, 100000);
    g_assert_cmpuint(followed_among_repeats(LINE_MAP_MOST_EDITS - 1), ==, 0);
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/line-map/examples", test_examples);
    g_test_add_func("/line-map/random-edits", test_random_edits);
    g_test_add_func("/line-map/bound", test_bound);
    return g_test_run();
}
