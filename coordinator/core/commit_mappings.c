#include "coordinator/core/commit_mappings.h"

#include "coordinator/core/modules.h"
#include "coordinator/store/block_store.h"
#include "shared/base/compress.h"
#include "shared/job/outputs.h"

enum {
    PATIENCE_WITH_SENDER_MS = 5000
};

static bool take_sources(const Farm *farm, Job *job, const Delta *delta, GError **error) {
    const JobSpec *spec = job->record.spec;
    bool asks_for_any = !spec->output->no_sources || spec->capture->traces_inputs;
    for (size_t i = 0; i < delta->n_sources && asks_for_any; i++) {
        g_autoptr(GBytes) text =
            decompress_bytes(BYTES_OF_FIELD(delta->sources[i]), MAX_SOURCE_SIZE, error);
        if (!text)
            return false;
        ContentHash hash = content_hash(bytes_of(text));
        if (!store_keep_block(farm->store, job->record.id, &hash))
            store_add_block(farm->store, job->record.id, &hash, g_bytes_get_size(text),
                            bytes_of(text));
    }
    if (delta->n_sources > 0 || delta->lacks_sources)
        job->next_source_request = 0;
    return true;
}

/* The hashes of the mapping's sources that the store may lack. NULL if it lacks the mapping. */
static GArray *sources_to_check(const Farm *farm, Job *job, const ContentHash *id, GError **error) {
    GArray *hashes = g_hash_table_lookup(job->lacking_sources, id);
    g_autoptr(GBytes) encoding =
        hashes || g_hash_table_contains(farm->uploads, id) ? NULL : store_mapping(farm->store, id);
    if (!encoding)
        return hashes;
    g_autoptr(ModuleMapping) mapping = message_unpack(
        &module_mapping__descriptor, bytes_of(encoding).data, bytes_of(encoding).size);
    if (!mapping) {
        fail(error, ERROR_FAILED, "a module's mapping is malformed");
        return NULL;
    }
    hashes = g_array_new(FALSE, FALSE, sizeof(ContentHash));
    for (size_t i = 0; i < mapping->n_sources && !job->record.spec->output->no_sources; i++) {
        ContentHash hash;
        if (content_hash_from_bytes(BYTES_OF_FIELD(mapping->sources[i]->text), &hash))
            g_array_append_val(hashes, hash);
    }
    store_keep_mapping(farm->store, job->record.id, id);
    g_hash_table_insert(job->lacking_sources, g_memdup2(id, sizeof *id), hashes);
    return hashes;
}

static Receipt *ask_for_mapping(Farm *farm, const Job *job, uint64_t worker,
                                const ContentHash *id) {
    Receipt *receipt = MESSAGE_NEW(receipt);
    bool chosen = modules_claim_upload(farm, job->record.id, worker, id, true);
    receipt->outcome = chosen ? OUTCOME__SEND_MODULE : OUTCOME__LATER;
    receipt->module = message_bytes(id, sizeof *id);
    return receipt;
}

/* Removes from `hashes` those that the store has. Returns NULL if that leaves none. */
static Receipt *ask_for_sources(const Farm *farm, Job *job, GArray *hashes) {
    bool is_its_turn = farm->now >= job->next_source_request;
    for (guint i = hashes->len; is_its_turn && i-- > 0;)
        if (store_keep_block(farm->store, job->record.id, &g_array_index(hashes, ContentHash, i)))
            g_array_remove_index_fast(hashes, i);
    if (hashes->len == 0)
        return NULL;
    Receipt *receipt = MESSAGE_NEW(receipt);
    receipt->outcome = is_its_turn ? OUTCOME__SEND_SOURCES : OUTCOME__LATER;
    if (is_its_turn) {
        receipt->sources = message_bytes(hashes->data, hashes->len * sizeof(ContentHash));
        job->next_source_request = farm->now + PATIENCE_WITH_SENDER_MS;
    }
    return receipt;
}

Receipt *commit_mappings(Farm *farm, Job *job, uint64_t worker, const Delta *delta,
                         const Results *results, GError **error) {
    if (!output_has_bundle(job->record.spec->output) || !take_sources(farm, job, delta, error))
        return NULL;
    for (size_t i = 0; i < results->n_mappings; i++) {
        ContentHash id;
        if (!content_hash_from_bytes(BYTES_OF_FIELD(results->mappings[i]->mapping), &id))
            continue;
        GError *cause = NULL;
        GArray *hashes = sources_to_check(farm, job, &id, &cause);
        if (cause) {
            g_propagate_error(error, cause);
            return NULL;
        }
        if (!hashes)
            return ask_for_mapping(farm, job, worker, &id);
        Receipt *receipt = delta->lacks_sources ? NULL : ask_for_sources(farm, job, hashes);
        if (receipt)
            return receipt;
    }
    return NULL;
}
