#include "client/ship/upload.h"

#include "client/ship/meter.h"
#include "shared/job/packed.h"

enum {
    BATCH_SIZE = 1 << 20,
    /* The coordinator may drop a part to make room before its whole has arrived. */
    MOST_ROUNDS = 3,
};

typedef struct {
    Client *client;
    Snapshot *snapshot;
    GHashTable *lacking; /* from an id to the array of its parts' ids */
    GArray *order;       /* the ids to send, parts first */
    uint64_t size;       /* of those, uncompressed */
} Upload;

/* ---- What is lacking ---- */

/* Appends the parts of those that the coordinator lacks to `below`. */
static bool ask_about(Upload *upload, const ContentHash *ids, size_t count, GArray *below,
                      GError **error) {
    ObjectQuery *query = MESSAGE_NEW(object_query);
    query->ids = message_bytes(ids, count * sizeof *ids);
    g_autoptr(Reply) reply =
        client_call(upload->client, request_new(query), REPLY__BODY_OBJECTS_LACKING, error);
    for (size_t i = 0; reply && i < reply->objects_lacking->n_places; i++) {
        uint32_t place = reply->objects_lacking->places[i];
        if (place >= count)
            return fail(error, ERROR_UNREACHABLE, "the coordinator sent a malformed reply");
        GArray *parts = id_array_new();
        g_hash_table_insert(upload->lacking, id_copy(&ids[place]), parts);
        if (!snapshot_parts(upload->snapshot, &ids[place], parts, error))
            return false;
        g_array_append_vals(below, parts->data, parts->len);
    }
    return reply != NULL;
}

/* Level by level, so that the round trips are as few as the tree is deep. */
static bool find_lacking(Upload *upload, const ContentHash *top, GError **error) {
    g_autoptr(GArray) level = g_array_append_val(id_array_new(), *top);
    while (level->len > 0) {
        g_autoptr(GArray) above = level;
        level = id_array_new();
        for (guint i = 0; i < above->len; i += MAX_IDS_IN_REQUEST)
            if (!ask_about(upload, &g_array_index(above, ContentHash, i),
                           MIN(above->len - i, MAX_IDS_IN_REQUEST), level, error))
                return false;
    }
    return true;
}

static void put_in_order(Upload *upload, const ContentHash *id) {
    g_autofree ContentHash *key = NULL;
    g_autoptr(GArray) parts = NULL;
    if (!g_hash_table_steal_extended(upload->lacking, id, (void **)&key, (void **)&parts))
        return;
    for (guint i = 0; i < parts->len; i++)
        put_in_order(upload, &g_array_index(parts, ContentHash, i));
    g_array_append_val(upload->order, *id);
    upload->size += snapshot_object_size(upload->snapshot, id);
}

/* ---- Sending it ---- */

/* Sets `whole` to false if the coordinator turns an object down for want of its parts. */
static bool send_in_order(Upload *upload, uint64_t *sent, bool *whole, GError **error) {
    g_auto(Meter) meter = meter_start("sending", upload->size);
    *whole = true;
    for (guint next = 0; *whole && next < upload->order->len;) {
        g_autoptr(ObjectUpload) batch = MESSAGE_NEW(object_upload);
        uint64_t plain = 0;
        for (uint64_t end = *sent + BATCH_SIZE; *sent < end && next < upload->order->len; next++) {
            const ContentHash *id = &g_array_index(upload->order, ContentHash, next);
            g_autoptr(GBytes) object = snapshot_object(upload->snapshot, id, error);
            if (!object)
                return false;
            ProtobufCBinaryData packed = pack_bytes(bytes_of(object));
            MESSAGE_APPEND(batch, objects, packed);
            *sent += packed.len;
            plain += snapshot_object_size(upload->snapshot, id);
        }
        g_autoptr(Reply) reply = client_call(upload->client, request_new(g_steal_pointer(&batch)),
                                             REPLY__BODY_OBJECTS_LACKING, error);
        if (!reply)
            return false;
        *whole = reply->objects_lacking->n_places == 0;
        meter_advance(&meter, plain);
    }
    return true;
}

bool upload_snapshot(Client *client, Snapshot *snapshot, uint64_t *sent, GError **error) {
    const ContentHash *top = &snapshot_inventory(snapshot)->top;
    *sent = 0;
    for (int round = 0; round < MOST_ROUNDS; round++) {
        g_autoptr(GHashTable) lacking = id_table_new((GDestroyNotify)g_array_unref);
        g_autoptr(GArray) order = id_array_new();
        Upload upload = {client, snapshot, lacking, order, 0};
        if (!find_lacking(&upload, top, error))
            return false;
        put_in_order(&upload, top);
        bool whole;
        if (!send_in_order(&upload, sent, &whole, error))
            return false;
        if (whole)
            return true;
    }
    return fail(error, ERROR_INVALID,
                "the coordinator has no room for this tree: ship less, or raise its --tree-store "
                "or free its disk");
}
