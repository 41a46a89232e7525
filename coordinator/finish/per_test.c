#include "coordinator/finish/per_test.h"

#include "coordinator/store/hit_set_store.h"
#include "coverage/index/index_writer.h"
#include "shared/base/compress.h"
#include "shared/job/problem.h"
#include "shared/job/spec.h"

typedef struct {
    Finishing *finishing;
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
    const Job *job = indexing->finishing->job;
    const GPtrArray *problems = indexing->finishing->problems;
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
    const Job *job = indexing->finishing->job;
    Store *store = indexing->finishing->store;
    g_autofree bool *has_hit_set = g_new0(bool, job->test_count);
    g_autoptr(GArray) users = store_probe_map_users(store, job->record.id, id);
    for (guint i = 0; i < users->len; i++)
        if (g_array_index(users, uint64_t, i) < job->test_count)
            has_hit_set[g_array_index(users, uint64_t, i)] = true;
    for (uint32_t i = 0; i < job->test_count; i++) {
        if (!has_hit_set[indexing->by_name[i]])
            continue;
        g_autoptr(GBytes) hit_set = store_hit_set(store, job->record.id, id, indexing->by_name[i]);
        uint32_t breadth;
        if (!probe_classes_add(classes, i, bytes_of(hit_set), &breadth))
            return fail(error, ERROR_FAILED, "what '%s' reached is damaged in the store",
                        indexing->tests[i].name);
        indexing->tests[i].breadth += breadth;
    }
    return true;
}

static bool add_probe_map(Indexing *indexing, const ContentHash *id, GError **error) {
    const Job *job = indexing->finishing->job;
    g_autoptr(GBytes) packed = store_probe_map(indexing->finishing->store, job->record.id, id);
    g_autoptr(GBytes) encoding = decompress_bytes(bytes_of(packed), MAX_UNPACKED_SIZE, error);
    g_autoptr(ProbeMap) probe_map = encoding ? probe_map_decode(bytes_of(encoding), error) : NULL;
    if (!probe_map)
        return false;
    ContentHash found = content_hash(bytes_of(encoding));
    if (!content_hash_equal(&found, id))
        return fail(error, ERROR_DAMAGED, "a probe map is damaged in the store");
    Module *module = module_totals_find(job->modules, &probe_map->module);
    if (!module || module_info(module)->shape.records != probe_map->first_probes->len)
        return fail(error, ERROR_FAILED, "a probe map belongs to none of the job's modules");
    const Bytes *names = module_names(module, error);
    g_autoptr(ProbeClasses) classes = probe_classes_new(probe_map);
    if (!names || !add_tests(indexing, id, classes, error))
        return false;
    indexing->scope.lacks_lines |= probe_map->areas->len == 0 && probe_map->probes > 0;
    index_writer_add(indexing->writer, probe_map, classes, names);
    return true;
}

static bool write_index(Finishing *finishing, FILE *out, bool complete, GError **error) {
    const Job *job = finishing->job;
    g_autofree uint32_t *by_name = g_new(uint32_t, job->test_count);
    g_autofree IndexedTest *tests = g_new0(IndexedTest, job->test_count);
    g_autoptr(IndexWriter) writer = index_writer_new(out, job->test_count);
    Indexing indexing = {finishing,
                         by_name,
                         tests,
                         writer,
                         {.complete = complete, .narrowed = job_is_narrowed(job->record.spec)}};
    list_tests(&indexing);
    g_autoptr(GArray) probe_maps = store_used_probe_maps(finishing->store, job->record.id);
    for (guint i = 0; i < probe_maps->len; i++)
        if (!add_probe_map(&indexing, &g_array_index(probe_maps, ContentHash, i), error))
            return false;
    return index_writer_finish(writer, tests, indexing.scope, error);
}

bool per_test_write(Finishing *finishing, bool complete, GError **error) {
    g_autoptr(AtomicFile) file =
        finishing_open_artifact(finishing, output_types[OUTPUT_PER_TEST].artifact, error);
    if (!file)
        return false;
    g_autoptr(GError) cause = NULL;
    if (write_index(finishing, atomic_file_stream(file), complete, &cause))
        return finishing_commit_artifact(finishing, file, output_types[OUTPUT_PER_TEST].artifact,
                                         error);
    g_ptr_array_add(
        finishing->problems,
        problem_new(PROBLEM_NO_INDEX, "cannot make the per-test index: %s", cause->message));
    return true;
}
