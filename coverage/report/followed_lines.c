#include "coverage/report/followed_lines.h"

#include "coverage/diff/line_map.h"
#include "coverage/report/file_detail.h"

typedef struct {
    SourceCoverage *before; /* either may be NULL */
    SourceCoverage *now;
    LineMap *map; /* NULL if the texts are the same */
    FileTests *tests;
    const TestSet *chosen;
} Following;

static void following_clear(Following *following) {
    source_coverage_free(following->before);
    source_coverage_free(following->now);
    line_map_free(following->map);
    file_tests_free(following->tests);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Following, following_clear)

static uint32_t earlier_line(const Following *following, uint32_t line) {
    if (!following->before)
        return 0;
    return following->map ? line_map_backward(following->map, line) : line;
}

static bool ran_before(const Following *following, uint32_t line) {
    const LineRun *run = lines_find(following->before->lines, line);
    return run && run->count > 0 &&
           (!following->chosen || file_tests_reach(following->tests, line, following->chosen));
}

static Share share_before(const Following *following) {
    Share share = {0};
    for (guint i = 0; i < following->before->lines->len; i++) {
        LineRun run = g_array_index(following->before->lines, LineRun, i);
        for (uint64_t line = run.first_line; line <= run.last_line; line++) {
            share.count++;
            share.covered += ran_before(following, (uint32_t)line);
        }
    }
    return share;
}

/* Whether each function that both have begins where the map says, if its first line is untouched.
 * It does not if a source was edited after its program was built. */
static bool map_fits_functions(const Following *following) {
    g_autoptr(GHashTable) starts = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < following->before->functions->len; i++) {
        SourceFunction *function = &g_array_index(following->before->functions, SourceFunction, i);
        g_hash_table_insert(starts, (char *)function->name, function);
    }
    for (guint i = 0; i < following->now->functions->len; i++) {
        const SourceFunction *now = &g_array_index(following->now->functions, SourceFunction, i);
        const SourceFunction *before = g_hash_table_lookup(starts, now->name);
        uint32_t first = earlier_line(following, now->extent.first_line);
        if (before && first && first != before->extent.first_line)
            return false;
        if (before && !following->map && now->extent.last_line != before->extent.last_line)
            return false;
    }
    return true;
}

static bool map_texts(FilePair *pair, const Figures *before, const Figures *now,
                      Following *following, GError **error) {
    const BundleFile *earlier = pair->before->stored;
    const BundleFile *later = pair->now->stored;
    if (hash_is_none(&earlier->text) || !content_hash_equal(&earlier->text, &later->text)) {
        g_autoptr(GBytes) old_text = NULL;
        g_autoptr(GBytes) new_text = NULL;
        if (!file_text(before, pair->before, &old_text, error) ||
            !file_text(now, pair->now, &new_text, error))
            return false;
        pair->is_followed = old_text && new_text;
        if (pair->is_followed && !g_bytes_equal(old_text, new_text))
            following->map = line_map_new(bytes_of(old_text), bytes_of(new_text));
    }
    if (pair->is_followed && (earlier->is_newer || later->is_newer))
        pair->is_followed = map_fits_functions(following);
    return true;
}

static void judge_line(FilePair *pair, const Following *following, uint32_t line, bool runs) {
    uint32_t earlier = earlier_line(following, line);
    bool had_code = earlier && lines_find(following->before->lines, earlier);
    bool ran = had_code && ran_before(following, earlier);
    pair->gained += runs && had_code && !ran;
    if (!runs && ran)
        places_add_line(pair->lost, pair->now->path, following->now, line);
    else if (!runs && !earlier)
        places_add_line(pair->untested, pair->now->path, following->now, line);
}

/* A place may span lines that were deleted, whose tests are not its own. */
static void name_tests(const Following *following, Place *place) {
    g_autoptr(GArray) lines = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    for (uint64_t line = place->first_line; line <= place->last_line; line++) {
        uint32_t earlier = earlier_line(following, (uint32_t)line);
        if (earlier)
            g_array_append_val(lines, earlier);
    }
    file_tests_name(following->tests, lines, following->chosen, place);
}

static void judge_lines(FilePair *pair, const Following *following) {
    for (guint i = 0; i < following->now->lines->len; i++) {
        LineRun run = g_array_index(following->now->lines, LineRun, i);
        for (uint64_t line = run.first_line; line <= run.last_line; line++)
            judge_line(pair, following, (uint32_t)line, run.count > 0);
    }
}

bool file_pair_follow(FilePair *pair, ComparedJob before, ComparedJob now, const TestSet *chosen,
                      GError **error) {
    g_auto(Following) following = {.chosen = chosen};
    pair->is_followed = true;
    if (pair->before &&
        !(following.before = file_coverage(before.figures, pair->before, SOURCE_LINES, error)))
        return false;
    if (pair->before && chosen) {
        following.tests = file_tests_new(before.tests, pair->before);
        pair->lines_before = share_before(&following);
    }
    if (!pair->now)
        return true;
    following.now = file_coverage(now.figures, pair->now, SOURCE_LINES, error);
    if (!following.now ||
        (pair->before && !map_texts(pair, before.figures, now.figures, &following, error)))
        return false;
    pair->lines_now = lines_share(following.now->lines);
    if (pair->is_followed && !pair->now->is_generated)
        judge_lines(pair, &following);
    if (pair->lost->len > 0 && !following.tests && job_tests_index(before.tests))
        following.tests = file_tests_new(before.tests, pair->before);
    for (guint i = 0; following.tests && i < pair->lost->len; i++)
        name_tests(&following, &g_array_index(pair->lost, Place, i));
    return true;
}
