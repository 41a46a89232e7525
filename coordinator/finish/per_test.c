#include "coordinator/finish/per_test.h"

#include "coordinator/store/hits_store.h"
#include "coverage/index/index_writer.h"
#include "shared/base/compress.h"
#include "shared/job/problem.h"

typedef struct {
    Ending *ending;
    uint32_t *by_name;  /* the job's tests in the index's order */
    IndexedTest *tests; /* in that order */
    IndexWriter *writer;
    IndexScope scope;
} Indexing;

static int compare_names(const void *a, const void *b, void *tests) {
    return strcmp(((const Test *)tests)[*(const uint32_t *)a].name,
                  ((const Test *)tests)[*(const uint32_t *)b].name);
}

/* A test that lost a process's counts may reach more than is known of it. */
static void list_tests(Indexing *indexing) {
    const Job *job = indexing->ending->job;
    const GPtrArray *problems = indexing->ending->problems;
    g_autoptr(GHashTable) troubled = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < problems->len; i++) {
        const Problem *problem = problems->pdata[i];
        if (problem->severity >= SEVERITY__WARNING)
            g_hash_table_add(troubled, problem->test);
    }
    for (uint32_t i = 0; i < job->test_count; i++)
        indexing->by_name[i] = i;
    g_qsort_with_data(indexing->by_name, (int)job->test_count, sizeof(uint32_t), compare_names,
                      job->tests);
    for (uint32_t i = 0; i < job->test_count; i++) {
        const Test *test = &job->tests[indexing->by_name[i]];
        indexing->tests[i].name = test->name;
        indexing->tests[i].uncertain =
            test->verdict == VERDICT__NOT_RUN || g_hash_table_contains(troubled, test->name);
    }
}

static bool add_tests(Indexing *indexing, const ContentHash *id, ProbeClasses *classes,
                      GError **error) {
    const Job *job = indexing->ending->job;
    Store *store = indexing->ending->store;
    g_autofree bool *has_footprint = g_new0(bool, job->test_count);
    g_autoptr(GArray) users = store_atlas_users(store, job->record.id, id);
    for (guint i = 0; i < users->len; i++)
        if (g_array_index(users, uint64_t, i) < job->test_count)
            has_footprint[g_array_index(users, uint64_t, i)] = true;
    for (uint32_t i = 0; i < job->test_count; i++) {
        if (!has_footprint[indexing->by_name[i]])
            continue;
        g_autoptr(GBytes) footprint =
            store_footprint(store, job->record.id, id, indexing->by_name[i]);
        uint32_t breadth;
        if (!probe_classes_add(classes, i, bytes_of(footprint), &breadth))
            return fail(error, EXIT_INCOMPLETE, "what '%s' reached is damaged in the store",
                        indexing->tests[i].name);
        indexing->tests[i].breadth += breadth;
    }
    return true;
}

static bool add_atlas(Indexing *indexing, const ContentHash *id, GError **error) {
    const Job *job = indexing->ending->job;
    g_autoptr(GBytes) packed = store_atlas(indexing->ending->store, job->record.id, id);
    g_autoptr(GBytes) encoding = decompress_bytes(bytes_of(packed), MAX_UNPACKED_SIZE, error);
    g_autoptr(Atlas) atlas = encoding ? atlas_decode(bytes_of(encoding), error) : NULL;
    if (!atlas)
        return false;
    Module *module = module_totals_find(job->modules, &atlas->module);
    if (!module || module_info(module)->shape.records != atlas->first_probes->len)
        return fail(error, EXIT_INCOMPLETE, "an atlas belongs to none of the job's modules");
    const Bytes *names = module_names(module, error);
    g_autoptr(ProbeClasses) classes = probe_classes_new(atlas);
    if (!names || !add_tests(indexing, id, classes, error))
        return false;
    indexing->scope.lacks_lines |= atlas->areas->len == 0 && atlas->probes > 0;
    index_writer_add(indexing->writer, atlas, classes, names);
    return true;
}

static bool write_index(Ending *ending, FILE *out, bool complete, GError **error) {
    const Job *job = ending->job;
    g_autofree uint32_t *by_name = g_new(uint32_t, job->test_count);
    g_autofree IndexedTest *tests = g_new0(IndexedTest, job->test_count);
    g_autoptr(IndexWriter) writer = index_writer_new(out, job->test_count);
    Indexing indexing = {ending,
                         by_name,
                         tests,
                         writer,
                         {.complete = complete, .narrowed = job_is_narrowed(job->record.spec)}};
    list_tests(&indexing);
    g_autoptr(GArray) atlases = store_used_atlases(ending->store, job->record.id);
    for (guint i = 0; i < atlases->len; i++)
        if (!add_atlas(&indexing, &g_array_index(atlases, ContentHash, i), error))
            return false;
    return index_writer_finish(writer, tests, indexing.scope, error);
}

bool per_test_write(Ending *ending, bool complete, GError **error) {
    g_autoptr(AtomicFile) file = ending_open_artifact(ending, ARTIFACT_PER_TEST, error);
    if (!file)
        return false;
    g_autoptr(GError) cause = NULL;
    if (write_index(ending, atomic_file_stream(file), complete, &cause))
        return ending_commit_artifact(ending, file, ARTIFACT_PER_TEST, error);
    g_ptr_array_add(ending->problems,
                    problem_new(SEVERITY__LOSS, "no-index", "cannot make the per-test index: %s",
                                cause->message));
    return true;
}
