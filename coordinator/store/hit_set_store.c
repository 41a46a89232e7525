#include "coordinator/store/hit_set_store.h"

void store_add_probe_map(Store *store, uint64_t job, const ContentHash *id, uint32_t probes,
                         Bytes packed) {
    database_write(store, "INSERT OR IGNORE INTO atlases VALUES (?, ?, ?, ?)", job, id, probes,
                   packed);
}

bool store_has_probe_map(Store *store, uint64_t job, const ContentHash *id, uint32_t *probes) {
    g_auto(Rows) rows =
        database_read(store, "SELECT probes FROM atlases WHERE job = ? AND id = ?", job, id);
    bool found = rows_next(&rows);
    *probes = found ? (uint32_t)rows_integer(&rows, 0) : 0;
    return found;
}

static GBytes *only_blob(Rows rows) {
    Bytes blob = rows_next(&rows) ? rows_bytes(&rows, 0) : (Bytes){0};
    GBytes *copy = g_bytes_new(blob.data, blob.size);
    rows_close(&rows);
    return copy;
}

GBytes *store_probe_map(Store *store, uint64_t job, const ContentHash *id) {
    return only_blob(
        database_read(store, "SELECT atlas FROM atlases WHERE job = ? AND id = ?", job, id));
}

GArray *store_used_probe_maps(Store *store, uint64_t job) {
    g_auto(Rows) rows = database_read(
        store, "SELECT DISTINCT atlas FROM footprints WHERE job = ? ORDER BY atlas", job);
    GArray *ids = g_array_new(FALSE, FALSE, sizeof(ContentHash));
    for (ContentHash id; rows_next(&rows) && content_hash_from_bytes(rows_bytes(&rows, 0), &id);)
        g_array_append_val(ids, id);
    return ids;
}

void store_add_hit_set(Store *store, uint64_t job, const HitSet *hit_set) {
    database_write(store, "REPLACE INTO footprints VALUES (?1, ?2, ?3, ?4, checksum(?4, ?3))", job,
                   BYTES_OF_FIELD(hit_set->probe_map), hit_set->test,
                   BYTES_OF_FIELD(hit_set->probes));
}

GArray *store_probe_map_users(Store *store, uint64_t job, const ContentHash *id) {
    return rows_collect_integers(
        database_read(store, "SELECT test FROM footprints WHERE job = ? AND atlas = ?", job, id));
}

GBytes *store_hit_set(Store *store, uint64_t job, const ContentHash *probe_map, uint32_t test) {
    return only_blob(
        database_read(store,
                      "SELECT ifnull(checked(probes, test, checksum), x'ff') FROM footprints "
                      "WHERE job = ? AND atlas = ? AND test = ?",
                      job, probe_map, test));
}

void store_remove_hit_sets(Store *store, uint64_t job, uint32_t test) {
    database_write(store,
                   "DELETE FROM footprints WHERE job = ?1 AND test = ?2 "
                   "AND atlas IN (SELECT id FROM atlases WHERE job = ?1)",
                   job, test);
}
