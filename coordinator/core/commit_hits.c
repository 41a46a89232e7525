#include "coordinator/core/commit_hits.h"

#include "coordinator/store/hits_store.h"
#include "coverage/index/probe_hits.h"
#include "coverage/index/probe_map.h"
#include "shared/base/compress.h"

static bool take_atlas(Job *job, Store *store, Bytes packed, GError **error) {
    g_autoptr(GBytes) encoding = decompress_bytes(packed, MAX_UNPACKED_SIZE, error);
    g_autoptr(Atlas) atlas = encoding ? atlas_decode(bytes_of(encoding), error) : NULL;
    if (!atlas)
        return false;
    ContentHash id = content_hash(bytes_of(encoding));
    store_add_atlas(store, job->record.id, &id, atlas->probes, packed);
    job->module_bytes += packed.size;
    job->next_atlas_request = 0;
    return true;
}

bool footprints_check(Job *job, Store *store, const Delta *delta, const Results *results,
                      const Footprints *footprints, Bytes *missing, GError **error) {
    if (delta->atlas.len > 0 && !take_atlas(job, store, BYTES_OF_FIELD(delta->atlas), error))
        return false;
    g_autoptr(GHashTable) tests = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < results->n_results; i++)
        g_hash_table_add(tests, GUINT_TO_POINTER(results->results[i]->index));
    for (size_t i = 0; i < footprints->n_footprints; i++) {
        const Footprint *footprint = footprints->footprints[i];
        ContentHash id;
        uint32_t probes;
        if (!g_hash_table_contains(tests, GUINT_TO_POINTER(footprint->test)) ||
            !content_hash_from_bytes(BYTES_OF_FIELD(footprint->atlas), &id))
            return fail(error, EXIT_INCOMPLETE, "a delta tells what another one's test reached");
        if (!store_has_atlas(store, job->record.id, &id, &probes)) {
            *missing = BYTES_OF_FIELD(footprint->atlas);
            return true;
        }
        if (!footprint_decode(BYTES_OF_FIELD(footprint->probes), probes, NULL))
            return fail(error, EXIT_INCOMPLETE, "what test %u reached does not fit its atlas",
                        footprint->test);
    }
    return true;
}

bool footprints_claim_upload(Job *job, Millis now) {
    if (now < job->next_atlas_request)
        return false;
    job->next_atlas_request = now + SECONDS(1);
    return true;
}
