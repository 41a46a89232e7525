#include "coordinator/finish/kept_tests.h"

#include "coordinator/store/failure_store.h"

typedef struct {
    const Finishing *finishing;
    FILE *out;
} Writing;

static bool put_entry(const Entry *entry, void *context) {
    const Writing *writing = context;
    const Job *job = writing->finishing->job;
    for (size_t i = 0; i < entry->results->n_results; i++) {
        const TestResult *result = entry->results->results[i];
        g_autoptr(KeptTest) kept =
            result->verdict == VERDICT__FAILED
                ? store_kept_test(writing->finishing->store, job->record.id, result->index)
                : NULL;
        if (!kept)
            continue;
        message_set_text(&kept->name, job->tests[result->index].name);
        message_set_text(&kept->worker, entry->worker);
        message_set_text(&kept->code, result->code);
        g_free(kept->output.data);
        kept->output = message_bytes(result->output.data, result->output.len);
        kept_file_write_test(writing->out, kept);
    }
    return true;
}

bool kept_tests_write(Finishing *finishing, GError **error) {
    const char *name = output_types[OUTPUT_KEPT_TESTS].artifact;
    g_autoptr(AtomicFile) file = finishing_open_artifact(finishing, name, error);
    if (!file)
        return false;
    Writing writing = {finishing, atomic_file_stream(file)};
    kept_file_write_header(writing.out);
    store_each_notable_entry(finishing->store, finishing->job->record.id, 0, put_entry, &writing);
    return finishing_commit_artifact(finishing, file, name, error);
}
