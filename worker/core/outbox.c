#include "worker/core/outbox.h"

#include "shared/base/error.h"
#include "shared/base/log.h"
#include "shared/base/reader.h"
#include "shared/job/packed.h"

enum {
    PAUSE_WHEN_TOLD_MS = 50,
    PAUSE_AFTER_FAILURE_MS = 300,
    TIMEOUT_MS = 20 * 1000,
    SLOWEST_BYTES_PER_MS = 20,
    ENVELOPE_SIZE = 4096,
    SOURCE_BYTES_IN_DELTA = 8 << 20,
};

struct Outbox {
    Sender *sender;
    uint64_t job;
    Premerge *premerge;
    GQueue queue;
    uint64_t awaited_tag; /* 0 if there is none */
    Millis resume_at;
    GBytes *upload; /* borrowed: the module or mapping that the first pending request waits for */
    ContentHash upload_id;
    size_t uploaded;
};

Outbox *outbox_new(Sender *sender, uint64_t job) {
    Outbox *outbox = g_new(Outbox, 1);
    *outbox = (Outbox){.sender = sender, .job = job, .premerge = premerge_new(sender->host, job)};
    return outbox;
}

void outbox_free(Outbox *outbox) {
    if (!outbox)
        return;
    g_queue_clear_full(&outbox->queue, (GDestroyNotify)pending_request_free);
    premerge_free(outbox->premerge);
    g_free(outbox);
}

void outbox_add_listing(Outbox *outbox, const Task *task, const Listing *listing) {
    ListingDelivery *delivery = MESSAGE_NEW(listing_delivery);
    delivery->job = outbox->job;
    delivery->lease = task->lease;
    delivery->listing = pack_message(listing);
    PendingRequest *pending = pending_request_new();
    pending->request = request_new(delivery);
    g_array_append_val(pending->tickets, task->ticket);
    g_queue_push_tail(&outbox->queue, pending);
}

bool outbox_add_result(Outbox *outbox, const Task *task, Finished *finished, Millis now,
                       GError **error) {
    return premerge_add(outbox->premerge, task, finished, now, error);
}

void outbox_cut_off(Outbox *outbox, uint64_t lease) {
    if (premerge_has_lease(outbox->premerge, lease))
        premerge_seal(outbox->premerge, &outbox->queue);
}

static void settle_pending_request(Outbox *outbox) {
    PendingRequest *pending = g_queue_pop_head(&outbox->queue);
    Leases *leases = outbox->sender->leases;
    for (guint i = 0; i < pending->tickets->len; i++)
        leases_remove(leases, leases_find(leases, g_array_index(pending->tickets, uint64_t, i)));
    pending_request_free(pending);
    outbox->upload = NULL;
}

static Request *next_piece(const Outbox *outbox) {
    Bytes whole = bytes_of(outbox->upload);
    ModulePiece *piece = MESSAGE_NEW(module_piece);
    piece->job = outbox->job;
    piece->id = message_bytes(&outbox->upload_id, sizeof(ContentHash));
    piece->size = whole.size;
    piece->offset = outbox->uploaded;
    piece->data = pack_bytes(
        (Bytes){whole.data + outbox->uploaded, MIN(whole.size - outbox->uploaded, PIECE_SIZE)});
    return request_new(piece);
}

static void request_audit(Outbox *outbox, PendingRequest *pending) {
    Sender *sender = outbox->sender;
    outbox->awaited_tag = ++sender->last_tag;
    g_ptr_array_add(pending->audit_profiles, NULL);
    sender->host->audit(sender->host, outbox->awaited_tag,
                        (const char *const *)pending->audit_profiles->pdata,
                        pending->audit_llvm_major);
    g_ptr_array_set_size(pending->audit_profiles, 0);
}

static bool send_pending_request(Outbox *outbox, const PendingRequest *pending, GError **error) {
    Sender *sender = outbox->sender;
    g_autoptr(Request) piece = outbox->upload ? next_piece(outbox) : NULL;
    Request *request = piece ? piece : pending->request;
    request->worker = sender->worker;
    if (request->body_case == REQUEST__BODY_DELTA && !*request->delta->worker_name)
        request->delta->worker_name = g_strdup(sender->worker_name);
    size_t size = request__get_packed_size(request);
    if (size > MAX_MESSAGE_SIZE - ENVELOPE_SIZE) {
        settle_pending_request(outbox);
        return fail(error, ERROR_FAILED,
                    "a listing or delta of %zu MiB is over the limit of %d MiB for a message",
                    size >> 20, MAX_MESSAGE_SIZE >> 20);
    }
    outbox->awaited_tag = ++sender->last_tag;
    sender->host->send(sender->host, outbox->awaited_tag, request,
                       TIMEOUT_MS + (Millis)(size / SLOWEST_BYTES_PER_MS));
    return true;
}

bool outbox_advance(Outbox *outbox, bool hurry, Millis now, GError **error) {
    if (outbox->awaited_tag || now < outbox->resume_at)
        return true;
    if (!outbox->queue.head && (hurry || now >= premerge_due(outbox->premerge)))
        premerge_seal(outbox->premerge, &outbox->queue);
    PendingRequest *pending = g_queue_peek_head(&outbox->queue);
    if (!pending)
        return true;
    if (pending->audit_profiles->len == 0)
        return send_pending_request(outbox, pending, error);
    request_audit(outbox, pending);
    return true;
}

bool outbox_awaits(const Outbox *outbox, uint64_t tag) {
    return outbox->awaited_tag == tag;
}

void outbox_hear_audit(Outbox *outbox, AuditReference *reference) {
    outbox->awaited_tag = 0;
    ((PendingRequest *)g_queue_peek_head(&outbox->queue))->request->delta->audit = reference;
}

static bool hear_about_piece(Outbox *outbox, const Receipt *receipt, GError **error) {
    size_t size = g_bytes_get_size(outbox->upload);
    if (receipt->outcome == OUTCOME__REFUSED) {
        settle_pending_request(outbox);
        return fail(error, ERROR_FAILED,
                    "a module's names and records take %zu MiB, over the limit of %d MiB",
                    size >> 20, MAX_UNPACKED_SIZE >> 20);
    }
    outbox->uploaded += PIECE_SIZE;
    if (receipt->outcome != OUTCOME__ACCEPTED || outbox->uploaded >= size)
        outbox->upload = NULL;
    return true;
}

/* A probe map travels once, with the delta that it was asked for. Returns whether it was. */
static bool enclose_probe_map(Outbox *outbox, const Receipt *receipt) {
    Request *request = ((PendingRequest *)g_queue_peek_head(&outbox->queue))->request;
    if (request->body_case != REQUEST__BODY_DELTA)
        return false;
    ContentHash id;
    GBytes *probe_map = receipt->outcome == OUTCOME__SEND_PROBE_MAP &&
                                content_hash_from_bytes(BYTES_OF_FIELD(receipt->module), &id)
                            ? premerge_encoding(outbox->premerge, &id)
                            : NULL;
    g_free(request->delta->probe_map.data);
    request->delta->probe_map =
        probe_map ? pack_bytes(bytes_of(probe_map)) : (ProtobufCBinaryData){0};
    return probe_map != NULL;
}

/* Sources travel likewise, a few megabytes at a time. Returns whether any were asked for. */
static bool enclose_sources(Outbox *outbox, const Receipt *receipt) {
    Request *request = ((PendingRequest *)g_queue_peek_head(&outbox->queue))->request;
    if (request->body_case != REQUEST__BODY_DELTA)
        return false;
    Delta *delta = request->delta;
    while (delta->n_sources > 0)
        g_free(delta->sources[--delta->n_sources].data);
    g_clear_pointer(&delta->sources, g_free);
    if (receipt->outcome != OUTCOME__SEND_SOURCES)
        return false;
    Host *host = outbox->sender->host;
    Reader wanted = reader_of(BYTES_OF_FIELD(receipt->sources));
    size_t size = 0;
    for (ContentHash id; size < SOURCE_BYTES_IN_DELTA &&
                         content_hash_from_bytes(reader_take(&wanted, sizeof id), &id);) {
        g_autoptr(GBytes) text = host->load_source(host, outbox->job, &id);
        ContentHash found = text ? content_hash(bytes_of(text)) : (ContentHash){0};
        if (!text || !content_hash_equal(&found, &id))
            continue;
        MESSAGE_APPEND(delta, sources, pack_bytes(bytes_of(text)));
        size += g_bytes_get_size(text);
    }
    delta->lacks_sources = delta->n_sources == 0;
    return true;
}

static void hear_about_pending_request(Outbox *outbox, const Receipt *receipt, Millis now) {
    bool has_probe_map = enclose_probe_map(outbox, receipt);
    if (enclose_sources(outbox, receipt) || has_probe_map)
        return;
    if (receipt->outcome == OUTCOME__SEND_MODULE &&
        content_hash_from_bytes(BYTES_OF_FIELD(receipt->module), &outbox->upload_id)) {
        outbox->upload = premerge_encoding(outbox->premerge, &outbox->upload_id);
        outbox->uploaded = 0;
    }
    if (receipt->outcome == OUTCOME__REFUSED)
        log_info("delivery-refused", "job", LOG_NUMBER(outbox->job), "reason", receipt->reason);
    if (receipt->outcome == OUTCOME__ACCEPTED || receipt->outcome == OUTCOME__REFUSED)
        settle_pending_request(outbox);
    else if (!outbox->upload)
        outbox->resume_at = now + PAUSE_WHEN_TOLD_MS;
}

bool outbox_hear_reply(Outbox *outbox, const Reply *reply, Millis now, GError **error) {
    outbox->awaited_tag = 0;
    if (reply && reply->body_case == REPLY__BODY_REFUSAL &&
        reply->refusal->kind == REFUSAL_KIND__BAD_REQUEST) {
        settle_pending_request(outbox);
        return fail(error, ERROR_FAILED, "the coordinator refused a delivery: %s",
                    reply->refusal->message);
    }
    if (!reply || reply->body_case != REPLY__BODY_RECEIPT)
        outbox->resume_at = now + PAUSE_AFTER_FAILURE_MS;
    else if (outbox->upload)
        return hear_about_piece(outbox, reply->receipt, error);
    else
        hear_about_pending_request(outbox, reply->receipt, now);
    return true;
}

bool outbox_is_empty(const Outbox *outbox) {
    return !outbox->queue.head && premerge_due(outbox->premerge) == NEVER;
}
