#include "coordinator/core/commit_hits.h"

#include "coordinator/store/hit_set_store.h"
#include "coverage/index/hit_set.h"
#include "coverage/index/probe_map.h"
#include "shared/base/compress.h"

static bool take_probe_map(Job *job, Store *store, Bytes packed, GError **error) {
    g_autoptr(GBytes) encoding = decompress_bytes(packed, MAX_UNPACKED_SIZE, error);
    g_autoptr(ProbeMap) probe_map = encoding ? probe_map_decode(bytes_of(encoding), error) : NULL;
    if (!probe_map)
        return false;
    ContentHash id = content_hash(bytes_of(encoding));
    store_add_probe_map(store, job->record.id, &id, probe_map->probes, packed);
    job->module_bytes += packed.size;
    job->next_probe_map_request = 0;
    return true;
}

bool commit_hits_check(Job *job, Store *store, const Delta *delta, const Results *results,
                       const HitSets *hit_sets, Bytes *missing, GError **error) {
    if (delta->probe_map.len > 0 &&
        !take_probe_map(job, store, BYTES_OF_FIELD(delta->probe_map), error))
        return false;
    g_autoptr(GHashTable) tests = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < results->n_results; i++)
        g_hash_table_add(tests, GUINT_TO_POINTER(results->results[i]->index));
    for (size_t i = 0; i < hit_sets->n_hit_sets; i++) {
        const HitSet *hit_set = hit_sets->hit_sets[i];
        ContentHash id;
        uint32_t probes;
        if (!g_hash_table_contains(tests, GUINT_TO_POINTER(hit_set->test)) ||
            !content_hash_from_bytes(BYTES_OF_FIELD(hit_set->probe_map), &id))
            return fail(error, ERROR_FAILED, "a delta tells what another one's test reached");
        if (!store_has_probe_map(store, job->record.id, &id, &probes)) {
            *missing = BYTES_OF_FIELD(hit_set->probe_map);
            return true;
        }
        if (!hit_set_decode(BYTES_OF_FIELD(hit_set->probes), probes, NULL))
            return fail(error, ERROR_FAILED, "what test %u reached does not fit its probe map",
                        hit_set->test);
    }
    return true;
}

static void join_with_stored(const Job *job, Store *store, const HitSet *hit_set) {
    ContentHash id;
    uint32_t probes;
    content_hash_from_bytes(BYTES_OF_FIELD(hit_set->probe_map), &id);
    store_has_probe_map(store, job->record.id, &id, &probes);
    size_t size = hit_set_size(probes);
    g_autofree uint8_t *bits = g_malloc0(size);
    g_autofree uint8_t *more = g_malloc0(size);
    g_autoptr(GBytes) stored = store_hit_set(store, job->record.id, &id, hit_set->test);
    hit_set_decode(bytes_of(stored), probes, bits);
    hit_set_decode(BYTES_OF_FIELD(hit_set->probes), probes, more);
    for (size_t i = 0; i < size; i++)
        bits[i] |= more[i];
    g_autoptr(GBytes) encoded = hit_set_encode((Bytes){bits, size});
    HitSet joined = *hit_set;
    joined.probes =
        (ProtobufCBinaryData){bytes_of(encoded).size, (uint8_t *)bytes_of(encoded).data};
    store_add_hit_set(store, job->record.id, &joined);
}

/* A test's hit sets come side by side. */
static bool has_earlier_twin(const HitSets *hit_sets, size_t place) {
    const HitSet *own = hit_sets->hit_sets[place];
    for (; place > 0 && hit_sets->hit_sets[place - 1]->test == own->test; place--)
        if (bytes_equal(BYTES_OF_FIELD(hit_sets->hit_sets[place - 1]->probe_map),
                        BYTES_OF_FIELD(own->probe_map)))
            return true;
    return false;
}

void commit_hits_store(const Job *job, Store *store, const HitSets *hit_sets) {
    for (size_t i = 0; i < hit_sets->n_hit_sets; i++) {
        if (has_earlier_twin(hit_sets, i))
            join_with_stored(job, store, hit_sets->hit_sets[i]);
        else
            store_add_hit_set(store, job->record.id, hit_sets->hit_sets[i]);
    }
}

bool commit_hits_claim_upload(Job *job, Millis now) {
    if (now < job->next_probe_map_request)
        return false;
    job->next_probe_map_request = now + SECONDS(1);
    return true;
}
