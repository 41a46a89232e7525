#include "coordinator/core/modules.h"

#include "shared/base/log.h"

typedef struct {
    ContentHash id;
    uint64_t worker;
    uint64_t job;
    uint64_t received;
    Millis heard;
    bool is_mapping;
} Upload;

Module *modules_find(const Farm *farm, const ContentHash *id) {
    for (guint i = 0; i < farm->assignments->len; i++) {
        const Assignment *assignment = farm->assignments->pdata[i];
        Module *module = module_totals_find(assignment->job->modules, id);
        if (module)
            return module_ref(module);
    }
    return store_module(farm->store, id);
}

bool modules_claim_upload(Farm *farm, uint64_t job, uint64_t worker, const ContentHash *id,
                          bool is_mapping) {
    Upload *upload = g_hash_table_lookup(farm->uploads, id);
    if (upload)
        return upload->worker == worker;
    upload = g_new(Upload, 1);
    *upload = (Upload){
        .id = *id, .worker = worker, .job = job, .heard = farm->now, .is_mapping = is_mapping};
    g_hash_table_insert(farm->uploads, &upload->id, upload);
    store_remove_module(farm->store, id);
    (is_mapping ? store_keep_mapping : store_keep_module)(farm->store, job, id);
    return true;
}

Outcome modules_receive_piece(Farm *farm, uint64_t worker, const ModulePiece *piece) {
    ContentHash id;
    if (!content_hash_from_bytes(BYTES_OF_FIELD(piece->id), &id) || piece->size > MAX_UNPACKED_SIZE)
        return OUTCOME__REFUSED;
    Upload *upload = g_hash_table_lookup(farm->uploads, &id);
    Assignment *assignment = farm_find_open_job(farm, piece->job);
    if (!assignment || !upload || upload->worker != worker || piece->offset > upload->received)
        return OUTCOME__LATER;
    upload->heard = farm->now;
    if (!upload->is_mapping)
        assignment->job->module_bytes += piece->data.len;
    if (piece->offset < upload->received)
        return OUTCOME__ACCEPTED;

    store_add_module_piece(farm->store, &id, piece->offset, BYTES_OF_FIELD(piece->data));
    upload->received += PIECE_SIZE;
    if (upload->received >= piece->size) {
        store_complete_module(farm->store, &id, piece->size);
        const char *event = upload->is_mapping ? "mapping-stored" : "module-stored";
        g_hash_table_remove(farm->uploads, &id);
        log_info(event, "job", LOG_NUMBER(piece->job), "module", content_hash_text(&id).text,
                 "bytes", LOG_NUMBER(piece->size));
    }
    return OUTCOME__ACCEPTED;
}

static gboolean is_abandoned(void *id G_GNUC_UNUSED, void *data, void *context) {
    const Farm *farm = context;
    const Upload *upload = data;
    return !farm_find_worker(farm, upload->worker) || !farm_find_open_job(farm, upload->job) ||
           farm->now - upload->heard > 2 * farm->policy->lease;
}

void modules_expire_uploads(Farm *farm) {
    g_hash_table_foreach_remove(farm->uploads, is_abandoned, farm);
}
