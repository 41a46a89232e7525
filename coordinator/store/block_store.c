#include "coordinator/store/block_store.h"

static void note_use(Store *store, uint64_t job, const ContentHash *hash) {
    database_write(store,
                   "INSERT INTO block_uses VALUES (?1, ?2) "
                   "ON CONFLICT (hash) DO UPDATE SET last_job = ?2 WHERE last_job < ?2",
                   hash, job);
}

void store_add_block(Store *store, uint64_t job, const ContentHash *hash, uint64_t size,
                     Bytes packed) {
    database_write(store,
                   "REPLACE INTO blocks SELECT ?1, ?2, checksum(?3, ?2), ?3 WHERE NOT EXISTS "
                   "(SELECT 1 FROM blocks WHERE hash = ?1 AND size = ?2 "
                   "AND (length(data) < size OR data = ?3) AND checksum = checksum(data, size))",
                   hash, size, packed);
    note_use(store, job, hash);
}

#define FROM_SOUND_BLOCK "FROM blocks WHERE hash = ? AND checksum = checksum(data, size)"

bool store_keep_block(Store *store, uint64_t job, const ContentHash *hash) {
    Rows rows = database_read(store, "SELECT 1 " FROM_SOUND_BLOCK, hash);
    bool found = rows_next(&rows);
    rows_close(&rows);
    if (found)
        note_use(store, job, hash);
    return found;
}

static GBytes *copy_of(Bytes bytes) {
    return g_bytes_new(bytes.data, bytes.size);
}

GBytes *store_block(Store *store, const ContentHash *hash, uint64_t *size) {
    g_auto(Rows) rows = database_read(store, "SELECT size, data " FROM_SOUND_BLOCK, hash);
    if (!rows_next(&rows))
        return NULL;
    *size = (uint64_t)rows_integer(&rows, 0);
    return copy_of(rows_bytes(&rows, 1));
}

bool store_block_sizes(Store *store, const ContentHash *hash, uint64_t *size,
                       uint64_t *packed_size) {
    g_auto(Rows) rows =
        database_read(store, "SELECT size, length(data) FROM blocks WHERE hash = ?", hash);
    if (!rows_next(&rows))
        return false;
    *size = (uint64_t)rows_integer(&rows, 0);
    *packed_size = (uint64_t)rows_integer(&rows, 1);
    return true;
}

void store_set_bundle(Store *store, uint64_t job, Bytes hashes) {
    database_write(store, "REPLACE INTO bundles VALUES (?1, checksum(?2, ?1), ?2)", job, hashes);
}

GBytes *store_bundle(Store *store, uint64_t job) {
    g_auto(Rows) rows = database_read(
        store, "SELECT blocks FROM bundles WHERE job = ? AND checksum = checksum(blocks, job)",
        job);
    return rows_next(&rows) ? copy_of(rows_bytes(&rows, 0)) : NULL;
}

#define UNUSED_BLOCKS                                                                              \
    "FROM block_uses WHERE last_job < ifnull((SELECT min(id) FROM jobs), last_job + 1)"

void store_expire_blocks(Store *store) {
    database_write(store, "DELETE FROM blocks WHERE hash IN (SELECT hash " UNUSED_BLOCKS ")");
    database_write(store, "DELETE " UNUSED_BLOCKS);
}
