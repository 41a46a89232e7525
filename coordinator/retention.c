#include "coordinator/retention.h"

#include "coordinator/finish/folder_lines.h"
#include "coordinator/store/block_store.h"
#include "coordinator/store/trend.h"
#include "shared/base/reader.h"

/* A job's bundle with its root block alone, which has each file's totals. Reading no more keeps
 * this quick enough for the main thread. NULL if the job has no bundle, or if that is damaged. */
static Bundle *read_bundle_root(Store *store, uint64_t job) {
    g_autoptr(GBytes) hashes = store_bundle(store, job);
    if (!hashes)
        return NULL;
    Reader reader = reader_of(bytes_of(hashes));
    Block root = {0};
    if (!content_hash_from_bytes(reader_take(&reader, sizeof root.hash), &root.hash))
        return NULL;
    g_autoptr(GBytes) packed = store_block(store, &root.hash, &root.size);
    if (!packed)
        return NULL;
    root.packed = packed;
    BlockSet *blocks = block_set_new();
    block_set_add_packed(blocks, &root);
    return bundle_of_blocks(blocks, &root.hash, "the bundle", NULL);
}

static void describe_point(Store *store, uint64_t job) {
    g_autoptr(JobStatus) status = store_finished_job(store, job);
    JobRecord record;
    if (!status || !store_load_job(store, job, &record)) {
        trend_describe_unknown(store, job);
        return;
    }
    g_autoptr(Bundle) bundle = read_bundle_root(store, job);
    g_autoptr(GBytes) folders = bundle ? folder_lines_encode(bundle) : g_bytes_new(NULL, 0);
    const char *warning = bundle && bundle->warnings->len > 0 ? bundle->warnings->pdata[0] : "";
    trend_describe(store, record.spec, status, bytes_of(folders), warning);
    job_record_clear(&record);
}

GArray *retention_apply(Store *store, unsigned count, Millis oldest) {
    g_autoptr(GArray) new_jobs = trend_undescribed_jobs(store);
    for (guint i = 0; i < new_jobs->len; i++)
        describe_point(store, g_array_index(new_jobs, uint64_t, i));
    return store_expire_jobs(store, count, oldest);
}
