/* The documents about tests: their results, the tests of each line, and the lines of each test. A
 * test is known by its place in the per-test index. */
#include "coverage/report/file_detail.h"
#include "coverage/site/documents.h"
#include "proto/message.h"
#include "shared/base/json.h"

/* ---- Results ---- */

typedef struct {
    int gravity;
    json_t *members;
} TestResultJson;

static void result_free(void *result) {
    json_decref(((TestResultJson *)result)->members);
    g_free(result);
}

/* All that the pages show of how a test went. If joined jobs share it, the gravest result stays. */
static void add_result(const BundleTest *test, guint job G_GNUC_UNUSED, void *results) {
    static const struct {
        const char *word;
        int gravity;
    } verdicts[] = {[VERDICT__SKIPPED] = {"skipped", 0},
                    [VERDICT__PASSED] = {"passed", 1},
                    [VERDICT__NOT_RUN] = {"not run", 2},
                    [VERDICT__FAILED] = {"failed", 3}};
    uint32_t verdict = test->verdict < G_N_ELEMENTS(verdicts) ? test->verdict : VERDICT__NOT_RUN;
    const TestResultJson *known = g_hash_table_lookup(results, test->name);
    if (known && known->gravity >= verdicts[verdict].gravity)
        return;
    TestResultJson result = {verdicts[verdict].gravity,
                             json_pack("{s:s,s:o,s:f,s:I}", "verdict", verdicts[verdict].word,
                                       "code", json_text(test->code), "seconds",
                                       test->duration_ms / 1000.0, "attempts",
                                       (json_int_t)test->attempts)};
    if (verdict == VERDICT__PASSED && test->attempts == 0)
        json_object_set_new(result.members, "reused", json_true());
    g_hash_table_insert(results, g_strdup(test->name), g_memdup2(&result, sizeof result));
}

static void put_test(GString *out, GHashTable *results, const char *name, bool is_uncertain) {
    const TestResultJson *result = g_hash_table_lookup(results, name);
    json_t *test = json_pack("{s:o}", "name", json_text(name));
    if (result)
        json_object_update(test, result->members);
    if (is_uncertain)
        json_object_set_new(test, "uncertain", json_true());
    put_value(out, test);
}

bool tests_document(CoverageSite *site, guint number G_GNUC_UNUSED, GString *out, GError **error) {
    g_autoptr(GHashTable) results =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, result_free);
    if (!bundle_each_test(site->subject.now->bundle, add_result, results, error))
        return false;
    const TestIndex *index = job_tests_index(site->subject.tests);
    const GPtrArray *names = job_tests_names(site->subject.tests);
    g_autoptr(GHashTable) indexed = g_hash_table_new(g_str_hash, g_str_equal);
    put_open(out, '{');
    put_list(out, "tests");
    for (uint32_t i = 0; index && i < index_test_count(index); i++) {
        const IndexedTest *test = &index_tests(index)[i];
        put_test(out, results, test->name, test->uncertain);
        g_hash_table_add(indexed, (char *)test->name);
    }
    for (guint i = 0; i < names->len; i++)
        if (!g_hash_table_contains(indexed, names->pdata[i]))
            put_test(out, results, names->pdata[i], false);
    put_close(out, ']');
    put_close(out, '}');
    return true;
}

/* ---- What each test reaches of one file ---- */

/* A FileMemo has one for each test that reaches the file, by test. */
typedef struct {
    uint32_t test;
    uint32_t lines;
    uint32_t own_lines; /* that no other test reaches */
} FileReach;

static GArray *add_up_reach(const LineTests *found, uint32_t test_count) {
    g_autofree uint32_t *weights = g_new0(uint32_t, found->sets->len);
    for (guint i = 0; i < found->runs->len; i++) {
        const TestedRun *run = &g_array_index(found->runs, TestedRun, i);
        weights[run->set] += run->last_line - run->first_line + 1;
    }
    g_autofree FileReach *all = g_new0(FileReach, test_count);
    for (guint i = 0; i < found->sets->len; i++) {
        const TestSet *set = found->sets->pdata[i];
        uint32_t own = test_set_count(set) == 1 ? weights[i] : 0;
        for (uint32_t first = 0; first < set->tests; first += 64) {
            for (uint64_t bits = set->words[first / 64]; bits; bits &= bits - 1) {
                FileReach *reach = &all[first + (uint32_t)__builtin_ctzll(bits)];
                reach->lines += weights[i];
                reach->own_lines += own;
            }
        }
    }
    GArray *list = g_array_new(FALSE, FALSE, sizeof(FileReach));
    for (uint32_t test = 0; test < test_count; test++)
        if (all[test].lines > 0)
            g_array_append_val(list, ((FileReach){test, all[test].lines, all[test].own_lines}));
    return list;
}

/* It also fills in the file's memo. */
static bool read_line_tests(CoverageSite *site, guint number, LineTests *found, GError **error) {
    JobTests *job = site->subject.tests;
    g_autoptr(FileTests) tests = file_tests_new(job, site->files->pdata[number]);
    *found = file_tests_by_line(tests);
    if (!job_tests_check(job, error))
        return false;
    GArray **reach = &site->memos[number].reach;
    if (g_once_init_enter(reach))
        g_once_init_leave(reach, add_up_reach(found, index_test_count(job_tests_index(job))));
    return true;
}

/* ---- From lines to tests ---- */

static uint64_t turns_in(const TestSet *set, uint32_t word) {
    uint64_t carry = word > 0 ? set->words[word - 1] >> 63 : 0;
    return set->words[word] ^ (set->words[word] << 1 | carry);
}

/* The places at which membership turns on and off, or the bits in Base64 if those are shorter. */
static void put_set(GString *out, const TestSet *set) {
    uint32_t words = (set->tests + 63) / 64;
    size_t turns = 0;
    for (uint32_t word = 0; word < words; word++)
        turns += (size_t)__builtin_popcountll(turns_in(set, word));
    if (turns > MAX(words * 2, 8)) {
        g_autofree uint64_t *bits = g_new(uint64_t, words);
        for (uint32_t word = 0; word < words; word++)
            bits[word] = GUINT64_TO_LE(set->words[word]);
        g_autofree char *text = g_base64_encode((const guchar *)bits, (set->tests + 7) / 8);
        put_open(out, '"');
        g_string_append_c(g_string_append(out, text), '"');
        return;
    }
    put_open(out, '[');
    for (uint32_t word = 0; word < words; word++)
        for (uint64_t bits = turns_in(set, word); bits; bits &= bits - 1)
            put_number(out, (word * 64) + (uint32_t)__builtin_ctzll(bits));
    if (turns % 2)
        put_number(out, set->tests);
    put_close(out, ']');
}

bool line_tests_document(CoverageSite *site, guint number, GString *out, GError **error) {
    g_auto(LineTests) found = {0};
    if (!read_line_tests(site, number, &found, error))
        return false;
    put_open(out, '{');
    put_list(out, "lines");
    for (guint i = 0; i < found.runs->len; i++) {
        const TestedRun *run = &g_array_index(found.runs, TestedRun, i);
        PUT_ROW(out, run->first_line, run->last_line, run->set);
    }
    put_close(out, ']');
    put_list(out, "sets");
    for (guint i = 0; i < found.sets->len; i++)
        put_set(out, found.sets->pdata[i]);
    put_close(out, ']');
    put_close(out, '}');
    return true;
}

/* ---- From tests to lines ---- */

static bool fill_memo(FileFigures *file G_GNUC_UNUSED, size_t number, void *context,
                      GError **error) {
    CoverageSite *site = context;
    g_auto(LineTests) found = {0};
    return g_atomic_pointer_get(&site->memos[number].reach) ||
           read_line_tests(site, (guint)number, &found, error);
}

static bool fill_memos(CoverageSite *site, GError **error) {
    for (guint i = 0; i < site->files->len; i++)
        if (!g_atomic_pointer_get(&site->memos[i].reach))
            return files_visit(site->files, fill_memo, site, error);
    return true;
}

bool reach_totals_document(CoverageSite *site, guint number G_GNUC_UNUSED, GString *out,
                           GError **error) {
    if (!fill_memos(site, error))
        return false;
    uint32_t count = index_test_count(job_tests_index(site->subject.tests));
    g_autofree FileReach *totals = g_new0(FileReach, count);
    for (guint file = 0; file < site->files->len; file++) {
        const GArray *list = site->memos[file].reach;
        for (guint i = 0; i < list->len; i++) {
            const FileReach *reach = &g_array_index(list, FileReach, i);
            totals[reach->test].lines += reach->lines;
            totals[reach->test].own_lines += reach->own_lines;
        }
    }
    put_open(out, '{');
    put_list(out, "tests");
    for (uint32_t test = 0; test < count; test++)
        PUT_ROW(out, totals[test].lines, totals[test].own_lines);
    put_close(out, ']');
    put_close(out, '}');
    return true;
}

static int compare_tests(const void *a, const void *b) {
    return ORDER(((const FileReach *)a)->test, ((const FileReach *)b)->test);
}

static void put_files_of_test(GString *out, const CoverageSite *site, uint32_t test) {
    put_open(out, '[');
    for (guint file = 0; file < site->files->len; file++) {
        GArray *list = site->memos[file].reach;
        guint place;
        if (!g_array_binary_search(list, &(FileReach){.test = test}, compare_tests, &place))
            continue;
        const FileReach *reach = &g_array_index(list, FileReach, place);
        PUT_ROW(out, file, reach->lines, reach->own_lines);
    }
    put_close(out, ']');
}

bool reach_document(CoverageSite *site, guint number, GString *out, GError **error) {
    if (!fill_memos(site, error))
        return false;
    uint32_t first = number * TESTS_IN_REACH_DOCUMENT;
    uint32_t count = index_test_count(job_tests_index(site->subject.tests));
    put_open(out, '{');
    put_list(out, "tests");
    for (uint32_t test = first; test < count && test - first < TESTS_IN_REACH_DOCUMENT; test++)
        put_files_of_test(out, site, test);
    put_close(out, ']');
    put_close(out, '}');
    return true;
}
