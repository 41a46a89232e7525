#include "worker/tree/supply.h"

enum {
    IDS_IN_FETCH = 1024,
    FETCH_TIMEOUT_MS = 120 * 1000,
    PAUSE_US = 200 * 1000,
};

typedef struct {
    Link *link;
    const Request *request;
    GAsyncQueue *replies;
} Call;

static void hear_reply(Reply *reply, const GError *error, void *data) {
    g_autoptr(GAsyncQueue) replies = data;
    g_async_queue_push(
        replies, reply ? reply : reply_refusal(REFUSAL_KIND__TRY_AGAIN, "%s", error->message));
}

static gboolean send_call(void *data) {
    const Call *call = data;
    link_send(call->link, call->request, FETCH_TIMEOUT_MS, hear_reply,
              g_async_queue_ref(call->replies));
    return G_SOURCE_REMOVE;
}

bool supply_is_wanted(const Supply *supply, GError **error) {
    return !g_atomic_int_get(supply->cancelled) ||
           fail(error, ERROR_FAILED, "the tree is no longer wanted");
}

static Reply *fetch(const Supply *supply, Bytes ids, GError **error) {
    ObjectFetch *body = MESSAGE_NEW(object_fetch);
    body->ids = message_bytes(ids.data, ids.size);
    g_autoptr(Request) request = request_new(body);
    g_autoptr(GAsyncQueue) replies = g_async_queue_new();
    Call call = {supply->link, request, replies};
    for (; supply_is_wanted(supply, error); g_usleep(PAUSE_US)) {
        g_idle_add_full(G_PRIORITY_DEFAULT, send_call, &call, NULL);
        g_autoptr(Reply) reply = g_async_queue_pop(replies);
        if (reply->body_case == REPLY__BODY_OBJECTS && reply->objects->n_objects > 0)
            return g_steal_pointer(&reply);
        bool refused = reply->body_case == REPLY__BODY_REFUSAL;
        if (!refused || reply->refusal->kind != REFUSAL_KIND__TRY_AGAIN) {
            fail(error, ERROR_FAILED, "cannot fetch the shipped tree: %s",
                 refused ? reply->refusal->message : "the coordinator sent something else");
            break;
        }
    }
    return NULL;
}

GBytes *object_stream_next(ObjectStream *stream, GError **error) {
    const ContentHash *id = &g_array_index(stream->ids, ContentHash, stream->taken);
    if (!stream->batch || stream->taken_of_batch == stream->batch->objects->n_objects) {
        size_t count = MIN(stream->ids->len - stream->taken, IDS_IN_FETCH);
        message_free(stream->batch);
        stream->batch = fetch(stream->supply, ids_bytes(id, count), error);
        stream->taken_of_batch = 0;
        if (!stream->batch)
            return NULL;
    }
    ProtobufCBinaryData packed = stream->batch->objects->objects[stream->taken_of_batch++];
    stream->taken++;
    stream->supply->fetched += packed.len;
    GBytes *object = object_unpack(BYTES_OF_FIELD(packed), id);
    if (!object)
        fail(error, ERROR_FAILED, "the object %s of the shipped tree arrived damaged",
             content_hash_text(id).text);
    return object;
}

void object_stream_clear(ObjectStream *stream) {
    message_free(stream->batch);
}

bool fail_malformed_tree(GError **error) {
    return fail(error, ERROR_FAILED, "the shipped tree is malformed");
}
