#include "coverage/diff/line_map.h"

#include "shared/base/hash.h"

enum {
    /* A line may occur once only within the stretch between two matches, so the search for such
     * lines is repeated there. Each round reads every line once. */
    MOST_ROUNDS = 16
};

struct LineMap {
    uint32_t old_count;
    uint32_t new_count;
    uint32_t *forward; /* the line in the other text, from 1, at a line's place from 0 */
    uint32_t *backward;
    GArray *changes;
};

/* How often one text of a line occurs in the stretch that is being matched. */
typedef struct {
    uint32_t in_old;
    uint32_t in_new;
    uint32_t new_place;
} Occurrences;

typedef struct {
    LineMap *map;
    const uint32_t *old; /* for each line, the number of its text */
    const uint32_t *new;
    Occurrences *occurrences; /* by that number; all zero between uses */
} Matcher;

/* Places from 0, without the ends. */
typedef struct {
    uint32_t old_start;
    uint32_t old_end;
    uint32_t new_start;
    uint32_t new_end;
} Window;

typedef struct {
    uint32_t old;
    uint32_t new;
} Pair;

/* ---- Lines as numbers ---- */

GArray *text_lines(Bytes text) {
    GArray *lines = g_array_new(FALSE, FALSE, sizeof(Bytes));
    size_t start = text.size >= 3 && memcmp(text.data, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    while (start < text.size) {
        const uint8_t *end = memchr(text.data + start, '\n', text.size - start);
        Bytes line = {text.data + start, (end ? (size_t)(end - text.data) : text.size) - start};
        start += line.size + 1;
        while (line.size > 0 && line.data[line.size - 1] == '\r')
            line.size--;
        g_array_append_val(lines, line);
    }
    return lines;
}

static guint line_bucket(const void *line) {
    ContentHash hash = content_hash(*(const Bytes *)line);
    return content_hash_bucket(&hash);
}

static gboolean line_equal(const void *a, const void *b) {
    return bytes_equal(*(const Bytes *)a, *(const Bytes *)b);
}

static uint32_t *number_lines(GHashTable *known, const GArray *lines) {
    uint32_t *numbers = g_new0(uint32_t, lines->len + 1);
    for (guint i = 0; i < lines->len; i++) {
        Bytes *line = &g_array_index(lines, Bytes, i);
        numbers[i] = GPOINTER_TO_UINT(g_hash_table_lookup(known, line));
        if (numbers[i] == 0) {
            numbers[i] = g_hash_table_size(known) + 1;
            g_hash_table_insert(known, line, GUINT_TO_POINTER(numbers[i]));
        }
    }
    return numbers;
}

static void match(const Matcher *matcher, uint32_t old, uint32_t new) {
    matcher->map->forward[old] = new + 1;
    matcher->map->backward[new] = old + 1;
}

/* ---- Myers's algorithm ----
 *
 * A path takes x old lines and y new ones, and ends on the diagonal x - y. After E edits it is on
 * one of the diagonals -E, -E + 2 ... E. Row E of the table has the largest x for each of them. */

static int64_t *row_of(const GArray *table, int64_t edits) {
    return &g_array_index(table, int64_t, edits *(edits + 1) / 2);
}

/* Whether the last edit of the best path to this column adds a line, or else removes one. */
static bool ends_by_adding(const GArray *table, int64_t edits, int64_t column) {
    const int64_t *above = row_of(table, edits - 1);
    return column == 0 || (column < edits && above[column - 1] < above[column]);
}

static int64_t x_after_edit(const GArray *table, int64_t edits, int64_t column) {
    if (edits == 0)
        return 0;
    const int64_t *above = row_of(table, edits - 1);
    return ends_by_adding(table, edits, column) ? above[column] : above[column - 1] + 1;
}

static void match_path(const Matcher *matcher, Window window, const GArray *table, int64_t edits,
                       int64_t column) {
    for (; edits >= 0; edits--) {
        int64_t diagonal = (2 * column) - edits;
        for (int64_t x = x_after_edit(table, edits, column); x < row_of(table, edits)[column]; x++)
            match(matcher, window.old_start + (uint32_t)x,
                  window.new_start + (uint32_t)(x - diagonal));
        if (edits > 0 && !ends_by_adding(table, edits, column))
            column--;
    }
}

static void match_by_fewest_edits(const Matcher *matcher, Window window) {
    const uint32_t *old = matcher->old + window.old_start;
    const uint32_t *new = matcher->new + window.new_start;
    int64_t old_count = window.old_end - window.old_start;
    int64_t new_count = window.new_end - window.new_start;
    g_autoptr(GArray) table = g_array_new(FALSE, FALSE, sizeof(int64_t));
    for (int64_t edits = 0; edits <= LINE_MAP_MOST_EDITS; edits++) {
        g_array_set_size(table, table->len + (guint)edits + 1);
        for (int64_t column = 0; column <= edits; column++) {
            int64_t x = x_after_edit(table, edits, column);
            int64_t y = x - ((2 * column) - edits);
            for (; x < old_count && y < new_count && old[x] == new[y]; y++)
                x++;
            row_of(table, edits)[column] = x;
            if (x >= old_count && y >= new_count) {
                match_path(matcher, window, table, edits, column);
                return;
            }
        }
    }
}

/* ---- Lines that occur once ---- */

/* In the order of the old text. */
static GArray *unique_pairs(const Matcher *matcher, Window window) {
    Occurrences *seen = matcher->occurrences;
    for (uint32_t i = window.old_start; i < window.old_end; i++)
        seen[matcher->old[i]].in_old++;
    for (uint32_t i = window.new_start; i < window.new_end; i++) {
        seen[matcher->new[i]].in_new++;
        seen[matcher->new[i]].new_place = i;
    }
    GArray *pairs = g_array_new(FALSE, FALSE, sizeof(Pair));
    for (uint32_t i = window.old_start; i < window.old_end; i++) {
        Occurrences *line = &seen[matcher->old[i]];
        if (line->in_old == 1 && line->in_new == 1)
            g_array_append_val(pairs, ((Pair){i, line->new_place}));
        *line = (Occurrences){0};
    }
    for (uint32_t i = window.new_start; i < window.new_end; i++)
        seen[matcher->new[i]] = (Occurrences){0};
    return pairs;
}

/* The most pairs that are in the order of the new text too. */
static GArray *longest_chain(const GArray *pairs) {
    const Pair *each = (const Pair *)pairs->data;
    g_autofree guint *ends = g_new0(guint, pairs->len + 1); /* of the best chain of each length */
    g_autofree guint *previous = g_new0(guint, pairs->len + 1);
    guint longest = 0;
    for (guint i = 0; i < pairs->len; i++) {
        guint low = 0;
        for (guint high = longest; low < high;) {
            guint middle = low + ((high - low) / 2);
            if (each[ends[middle + 1]].new < each[i].new)
                low = middle + 1;
            else
                high = middle;
        }
        previous[i] = ends[low];
        ends[low + 1] = i;
        longest = MAX(longest, low + 1);
    }
    GArray *chain = g_array_set_size(g_array_new(FALSE, FALSE, sizeof(Pair)), longest);
    for (guint i = ends[longest]; longest > 0; i = previous[i])
        g_array_index(chain, Pair, --longest) = each[i];
    return chain;
}

static Window match_both_ends(const Matcher *matcher, Window window) {
    while (window.old_start < window.old_end && window.new_start < window.new_end &&
           matcher->old[window.old_start] == matcher->new[window.new_start])
        match(matcher, window.old_start++, window.new_start++);
    while (window.old_start < window.old_end && window.new_start < window.new_end &&
           matcher->old[window.old_end - 1] == matcher->new[window.new_end - 1])
        match(matcher, --window.old_end, --window.new_end);
    return window;
}

static void match_window(const Matcher *matcher, Window window, int round) {
    window = match_both_ends(matcher, window);
    if (window.old_start == window.old_end || window.new_start == window.new_end)
        return;
    g_autoptr(GArray) pairs = round < MOST_ROUNDS ? unique_pairs(matcher, window) : NULL;
    if (!pairs || pairs->len == 0) {
        match_by_fewest_edits(matcher, window);
        return;
    }
    g_autoptr(GArray) chain = longest_chain(pairs);
    for (guint i = 0; i < chain->len; i++) {
        Pair pair = g_array_index(chain, Pair, i);
        match(matcher, pair.old, pair.new);
        match_window(matcher, (Window){window.old_start, pair.old, window.new_start, pair.new},
                     round + 1);
        window.old_start = pair.old + 1;
        window.new_start = pair.new + 1;
    }
    match_window(matcher, window, round + 1);
}

/* ---- The map ---- */

static GArray *list_changes(const LineMap *map) {
    GArray *changes = g_array_new(FALSE, FALSE, sizeof(LineChange));
    for (uint32_t x = 0, y = 0; x < map->old_count || y < map->new_count; x++, y++) {
        LineChange change = {.old_first = x + 1, .new_first = y + 1};
        for (; x < map->old_count && !map->forward[x]; x++)
            change.old_count++;
        for (; y < map->new_count && !map->backward[y]; y++)
            change.new_count++;
        if (change.old_count > 0 || change.new_count > 0)
            g_array_append_val(changes, change);
    }
    return changes;
}

LineMap *line_map_new(Bytes old_text, Bytes new_text) {
    g_autoptr(GArray) old_lines = text_lines(old_text);
    g_autoptr(GArray) new_lines = text_lines(new_text);
    g_autoptr(GHashTable) known = g_hash_table_new(line_bucket, line_equal);
    g_autofree uint32_t *old = number_lines(known, old_lines);
    g_autofree uint32_t *new = number_lines(known, new_lines);
    g_autofree Occurrences *occurrences = g_new0(Occurrences, g_hash_table_size(known) + 1);
    LineMap *map = g_new(LineMap, 1);
    *map = (LineMap){.old_count = old_lines->len,
                     .new_count = new_lines->len,
                     .forward = g_new0(uint32_t, old_lines->len + 1),
                     .backward = g_new0(uint32_t, new_lines->len + 1)};
    match_window(&(Matcher){map, old, new, occurrences},
                 (Window){0, map->old_count, 0, map->new_count}, 0);
    map->changes = list_changes(map);
    return map;
}

void line_map_free(LineMap *map) {
    if (!map)
        return;
    g_free(map->forward);
    g_free(map->backward);
    g_array_unref(map->changes);
    g_free(map);
}

uint32_t line_map_forward(const LineMap *map, uint32_t old_line) {
    return old_line > 0 && old_line <= map->old_count ? map->forward[old_line - 1] : 0;
}

uint32_t line_map_backward(const LineMap *map, uint32_t new_line) {
    return new_line > 0 && new_line <= map->new_count ? map->backward[new_line - 1] : 0;
}

const GArray *line_map_changes(const LineMap *map) {
    return map->changes;
}
