#include "coverage/report/job_tests.h"

#include "proto/message.h"
#include "shared/base/order.h"
#include "shared/base/writer.h"

enum {
    NAMES_IN_PLACE = 10
};

struct JobTests {
    GPtrArray *names;
    GHashTable *troubles; /* each name -> a literal, or NULL */
    TestIndex *index;     /* NULL without per-test data */
    GPtrArray *paths;     /* the index's, as they are on this machine */
    GMutex lock;          /* for the index */
};

/* ---- Names ---- */

static void add_test(JobTests *tests, const char *name, const char *trouble) {
    char *known;
    if (!g_hash_table_lookup_extended(tests->troubles, name, (void **)&known, NULL))
        g_ptr_array_add(tests->names, known = g_strdup(name));
    else if (!trouble)
        return;
    g_hash_table_insert(tests->troubles, known, (void *)trouble);
}

static void add_stored_test(const BundleTest *test, guint job G_GNUC_UNUSED, void *tests) {
    static const char *const troubles[] = {[VERDICT__NOT_RUN] = "not run",
                                           [VERDICT__FAILED] = "failed",
                                           [VERDICT__SKIPPED] = "skipped"};
    add_test(tests, test->name,
             test->verdict < G_N_ELEMENTS(troubles) ? troubles[test->verdict] : NULL);
}

static bool read_index(JobTests *tests, const Bundle *bundle, const Scope *scope, GError **error) {
    tests->index = bundle_index(bundle, error);
    if (!tests->index)
        return false;
    for (uint32_t i = 0; i < index_test_count(tests->index); i++)
        add_test(tests, index_tests(tests->index)[i].name, NULL);
    for (guint i = 0; i < index_paths(tests->index)->len; i++)
        g_ptr_array_add(tests->paths, scope_local_path(scope, index_paths(tests->index)->pdata[i]));
    return true;
}

/* A list that lacks the tests of one job would make those look removed. */
static bool lists_all_tests(const Bundle *bundle) {
    for (guint i = 0; i < bundle->jobs->len; i++)
        if (hash_is_none(&g_array_index(bundle->jobs, BundleJob, i).tests))
            return false;
    return true;
}

JobTests *job_tests_new(const Bundle *bundle, const Scope *scope, GError **error) {
    g_autoptr(JobTests) tests = g_new0(JobTests, 1);
    tests->names = g_ptr_array_new_with_free_func(g_free);
    tests->troubles = g_hash_table_new(g_str_hash, g_str_equal);
    tests->paths = g_ptr_array_new_with_free_func(g_free);
    g_mutex_init(&tests->lock);
    if (bundle && lists_all_tests(bundle) &&
        !bundle_each_test(bundle, add_stored_test, tests, error))
        return NULL;
    if (bundle && bundle_has_index(bundle) && !read_index(tests, bundle, scope, error))
        return NULL;
    g_ptr_array_sort(tests->names, compare_string_pointers);
    return g_steal_pointer(&tests);
}

void job_tests_free(JobTests *tests) {
    if (!tests)
        return;
    g_hash_table_unref(tests->troubles);
    g_ptr_array_unref(tests->names);
    index_free(tests->index);
    g_ptr_array_unref(tests->paths);
    g_mutex_clear(&tests->lock);
    g_free(tests);
}

bool job_tests_check(const JobTests *tests, GError **error) {
    return !tests->index || index_check(tests->index, error);
}

const GPtrArray *job_tests_names(const JobTests *tests) {
    return tests->names;
}

bool job_tests_have(const JobTests *tests, const char *name) {
    return g_hash_table_contains(tests->troubles, name);
}

const char *job_tests_trouble(const JobTests *tests, const char *name) {
    return g_hash_table_lookup(tests->troubles, name);
}

GPtrArray *job_tests_beyond(const JobTests *tests, const JobTests *others) {
    GPtrArray *names = g_ptr_array_new();
    for (guint i = 0; others->names->len > 0 && i < tests->names->len; i++)
        if (!job_tests_have(others, tests->names->pdata[i]))
            g_ptr_array_add(names, tests->names->pdata[i]);
    return names;
}

/* ---- Lines ---- */

const TestIndex *job_tests_index(const JobTests *tests) {
    return tests->index;
}

TestSet *job_tests_choose(const JobTests *tests, const GPtrArray *names) {
    g_autoptr(GHashTable) wanted = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < names->len; i++)
        g_hash_table_add(wanted, names->pdata[i]);
    TestSet *set = test_set_new(index_test_count(tests->index));
    for (uint32_t i = 0; i < set->tests; i++)
        if (g_hash_table_contains(wanted, index_tests(tests->index)[i].name))
            set->words[i / 64] |= UINT64_C(1) << (i % 64);
    return set;
}

struct FileTests {
    JobTests *job;
    GPtrArray *sources; /* of IndexedSource: the builds may have had the file under several paths */
    GHashTable *answers; /* a SetList, as GBytes -> whether it has a chosen test */
};

/* The number of folders and names that two paths end with. */
static guint shared_tail(const char *a, const char *b) {
    guint names = 0;
    for (size_t i = strlen(a), j = strlen(b); i > 0 && j > 0 && a[i - 1] == b[j - 1]; i--, j--)
        names += a[i - 1] == '/';
    return names;
}

/* An index keeps the paths of the build, and a bundle may have been remapped when it was made. */
FileTests *file_tests_new(JobTests *tests, const FileFigures *file) {
    FileTests *found = g_new(FileTests, 1);
    *found = (FileTests){
        tests, g_ptr_array_new_with_free_func((GDestroyNotify)indexed_source_free),
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL)};
    guint longest = 1;
    for (guint i = 0; i < tests->paths->len; i++)
        longest = MAX(longest, shared_tail(file->stored->path, tests->paths->pdata[i]));
    g_mutex_lock(&tests->lock);
    for (guint i = 0; i < tests->paths->len; i++)
        if (shared_tail(file->stored->path, tests->paths->pdata[i]) == longest)
            g_ptr_array_add(found->sources, index_source(tests->index, i));
    g_mutex_unlock(&tests->lock);
    return found;
}

void file_tests_free(FileTests *file) {
    if (!file)
        return;
    g_hash_table_unref(file->answers);
    g_ptr_array_unref(file->sources);
    g_free(file);
}

static bool has_chosen_test(FileTests *file, SetList sets, const TestSet *chosen) {
    g_autoptr(GBytes) key = g_bytes_new_static(sets.data, sets.size);
    void *known;
    if (g_hash_table_lookup_extended(file->answers, key, NULL, &known))
        return known != NULL;
    g_auto(Gathering) gathering = index_gathering(file->job->index);
    g_mutex_lock(&file->job->lock);
    index_gather(file->job->index, sets, &gathering);
    g_mutex_unlock(&file->job->lock);
    bool answer = false;
    for (uint32_t test = 0; test < chosen->tests; test += 64)
        answer |= (chosen->words[test / 64] & gathering.tests->words[test / 64]) != 0;
    g_hash_table_insert(file->answers, g_steal_pointer(&key), GUINT_TO_POINTER(answer));
    return answer;
}

bool file_tests_reach(FileTests *file, uint32_t line, const TestSet *chosen) {
    for (guint i = 0; i < file->sources->len; i++) {
        const IndexedSource *source = file->sources->pdata[i];
        guint place = indexed_source_seek(source, line);
        const Span *span =
            place < source->lines->len ? &g_array_index(source->lines, Span, place) : NULL;
        if (span && span->first_line <= line && has_chosen_test(file, span->sets, chosen))
            return true;
    }
    return false;
}

void line_tests_clear(LineTests *tests) {
    g_clear_pointer(&tests->runs, g_array_unref);
    g_clear_pointer(&tests->sets, g_ptr_array_unref);
}

/* Sets `lists` to those that the sources have for a line, end to end. Returns the line after the
 * last one that has the same lists. */
static uint64_t lists_of_line(const FileTests *file, uint32_t line, GString *lists) {
    uint64_t end = (uint64_t)UINT32_MAX + 1;
    g_string_truncate(lists, 0);
    for (guint i = 0; i < file->sources->len; i++) {
        const IndexedSource *source = file->sources->pdata[i];
        guint place = indexed_source_seek(source, line);
        if (place == source->lines->len)
            continue;
        const Span *span = &g_array_index(source->lines, Span, place);
        bool has_line = span->first_line <= line;
        end = MIN(end, has_line ? (uint64_t)MAX(span->last_line, line) + 1 : span->first_line);
        if (has_line)
            write_bytes(lists, span->sets);
    }
    return end;
}

static GHashTable *bytes_table_new(void) {
    return g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
}

/* Returns 1 + the place of these lists' tests in `sets`, or 0 if they have no test. `by_content`
 * has the same for the words of each set. */
static guint add_set(FileTests *file, SetList lists, GPtrArray *sets, GHashTable *by_content) {
    g_auto(Gathering) gathering = index_gathering(file->job->index);
    g_mutex_lock(&file->job->lock);
    index_gather(file->job->index, lists, &gathering);
    g_mutex_unlock(&file->job->lock);
    if (test_set_count(gathering.tests) == 0)
        return 0;
    g_autoptr(GBytes) words = g_bytes_new_static(
        gathering.tests->words, (gathering.tests->tests + 63) / 64 * sizeof(uint64_t));
    guint known = GPOINTER_TO_UINT(g_hash_table_lookup(by_content, words));
    if (known)
        return known;
    g_ptr_array_add(sets, g_steal_pointer(&gathering.tests));
    g_hash_table_insert(by_content, g_steal_pointer(&words), GUINT_TO_POINTER(sets->len));
    return sets->len;
}

LineTests file_tests_by_line(FileTests *file) {
    LineTests found = {g_array_new(FALSE, FALSE, sizeof(TestedRun)),
                       g_ptr_array_new_with_free_func(g_free)};
    g_autoptr(GHashTable) by_lists = bytes_table_new();
    g_autoptr(GHashTable) by_content = bytes_table_new();
    g_autoptr(GString) lists = g_string_new(NULL);
    for (uint64_t line = 1, end; line <= UINT32_MAX; line = end) {
        end = lists_of_line(file, (uint32_t)line, lists);
        g_autoptr(GBytes) key = g_bytes_new(lists->str, lists->len);
        void *number;
        if (!g_hash_table_lookup_extended(by_lists, key, NULL, &number)) {
            number = GUINT_TO_POINTER(add_set(file, bytes_written(lists), found.sets, by_content));
            g_hash_table_insert(by_lists, g_steal_pointer(&key), number);
        }
        TestedRun run = {(uint32_t)line, (uint32_t)(end - 1), GPOINTER_TO_UINT(number) - 1};
        if (number)
            g_array_append_val(found.runs, run);
    }
    return found;
}

void file_tests_name(FileTests *file, const GArray *lines, const TestSet *chosen, Place *place) {
    TestIndex *index = file->job->index;
    g_auto(Gathering) gathering = index_gathering(index);
    g_mutex_lock(&file->job->lock);
    for (guint i = 0; i < file->sources->len; i++)
        for (guint k = 0; k < lines->len; k++)
            index_gather_lines(index, file->sources->pdata[i], g_array_index(lines, uint32_t, k),
                               g_array_index(lines, uint32_t, k), &gathering);
    g_mutex_unlock(&file->job->lock);
    place->tests = g_ptr_array_new();
    for (uint32_t test = 0; test < gathering.tests->tests; test++)
        if (test_set_has(gathering.tests, test) && (!chosen || test_set_has(chosen, test)) &&
            place->test_count++ < NAMES_IN_PLACE)
            g_ptr_array_add(place->tests, (char *)index_tests(index)[test].name);
}
