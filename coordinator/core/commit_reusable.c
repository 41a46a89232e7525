#include "coordinator/core/commit_reusable.h"

#include "coordinator/store/block_store.h"
#include "shared/base/writer.h"
#include "shared/job/outputs.h"

/* The first block of a test is its own. Tests share the others, which may be large, so the store is
 * asked about each of those only until it has it. */
static void find_missing(const Farm *farm, Job *job, const TestResult *result,
                         GHashTable *missing) {
    Reader hashes = reader_of(BYTES_OF_FIELD(result->reuse_blocks));
    for (ContentHash hash; content_hash_from_bytes(reader_take(&hashes, sizeof hash), &hash);) {
        if (g_hash_table_contains(job->shared_blocks, &hash))
            continue;
        if (!store_keep_block(farm->store, job->record.id, &hash))
            g_hash_table_add(missing, g_memdup2(&hash, sizeof hash));
        else if (hashes.offset > sizeof hash)
            g_hash_table_add(job->shared_blocks, g_memdup2(&hash, sizeof hash));
    }
}

static void write_hash(void *hash, void *same G_GNUC_UNUSED, void *out) {
    write_bytes(out, (Bytes){hash, sizeof(ContentHash)});
}

Receipt *commit_reusable(const Farm *farm, Job *job, const Delta *delta, const Results *results) {
    const JobSpec *spec = job->record.spec;
    if (!spec->capture->traces_inputs || !output_has_bundle(spec->output) || delta->lacks_sources)
        return NULL;
    g_autoptr(GHashTable) missing =
        g_hash_table_new_full(content_hash_bucket, content_hash_equal, g_free, NULL);
    for (size_t i = 0; i < results->n_results; i++)
        find_missing(farm, job, results->results[i], missing);
    if (g_hash_table_size(missing) == 0)
        return NULL;
    g_autoptr(GString) wanted = g_string_new(NULL);
    g_hash_table_foreach(missing, write_hash, wanted);
    Receipt *receipt = MESSAGE_NEW(receipt);
    receipt->outcome = OUTCOME__SEND_SOURCES;
    receipt->sources = message_bytes(wanted->str, wanted->len);
    return receipt;
}
