#include "worker/core/outbox.h"

#include "shared/base/error.h"
#include "shared/base/log.h"
#include "shared/job/packed.h"

enum {
    PAUSE_WHEN_TOLD_MS = 50,
    PAUSE_AFTER_FAILURE_MS = 300,
    TIMEOUT_MS = 20 * 1000,
    SLOWEST_BYTES_PER_MS = 20,
    ENVELOPE_SIZE = 4096,
};

struct Outbox {
    Courier *courier;
    uint64_t job;
    Premerge *premerge;
    GQueue parcels;
    uint64_t awaited_tag; /* 0 if there is none */
    Millis resume_at;
    Module *upload; /* borrowed: the module that must arrive before the first parcel */
    size_t uploaded;
};

Outbox *outbox_new(Courier *courier, uint64_t job) {
    Outbox *outbox = g_new(Outbox, 1);
    *outbox =
        (Outbox){.courier = courier, .job = job, .premerge = premerge_new(courier->host, job)};
    return outbox;
}

void outbox_free(Outbox *outbox) {
    if (!outbox)
        return;
    g_queue_clear_full(&outbox->parcels, (GDestroyNotify)parcel_free);
    premerge_free(outbox->premerge);
    g_free(outbox);
}

void outbox_add_listing(Outbox *outbox, const Task *task, const Listing *listing) {
    ListingDelivery *delivery = MESSAGE_NEW(listing_delivery);
    delivery->job = outbox->job;
    delivery->lease = task->lease;
    delivery->listing = pack_message(listing);
    Parcel *parcel = parcel_new();
    parcel->request = request_new(delivery);
    g_array_append_val(parcel->tickets, task->ticket);
    g_queue_push_tail(&outbox->parcels, parcel);
}

bool outbox_add_result(Outbox *outbox, const Task *task, Finished *finished, Millis now,
                       GError **error) {
    return premerge_add(outbox->premerge, task, finished, now, error);
}

void outbox_cut_off(Outbox *outbox, uint64_t lease) {
    if (premerge_has_lease(outbox->premerge, lease))
        premerge_seal(outbox->premerge, &outbox->parcels);
}

static void settle_parcel(Outbox *outbox) {
    Parcel *parcel = g_queue_pop_head(&outbox->parcels);
    Leases *leases = outbox->courier->leases;
    for (guint i = 0; i < parcel->tickets->len; i++)
        leases_remove(leases, leases_find(leases, g_array_index(parcel->tickets, uint64_t, i)));
    parcel_free(parcel);
    outbox->upload = NULL;
}

static Request *next_piece(const Outbox *outbox) {
    Bytes whole = bytes_of(module_encoding(outbox->upload));
    ModulePiece *piece = MESSAGE_NEW(module_piece);
    piece->job = outbox->job;
    piece->id = message_bytes(module_id(outbox->upload), sizeof(ContentHash));
    piece->size = whole.size;
    piece->offset = outbox->uploaded;
    piece->data = pack_bytes(
        (Bytes){whole.data + outbox->uploaded, MIN(whole.size - outbox->uploaded, PIECE_SIZE)});
    return request_new(piece);
}

static void request_audit(Outbox *outbox, Parcel *parcel) {
    Courier *courier = outbox->courier;
    outbox->awaited_tag = ++courier->last_tag;
    g_ptr_array_add(parcel->audit_profiles, NULL);
    courier->host->audit(courier->host, outbox->awaited_tag,
                         (const char *const *)parcel->audit_profiles->pdata,
                         parcel->audit_llvm_major);
    g_ptr_array_set_size(parcel->audit_profiles, 0);
}

static bool send_parcel(Outbox *outbox, const Parcel *parcel, GError **error) {
    Courier *courier = outbox->courier;
    g_autoptr(Request) piece = outbox->upload ? next_piece(outbox) : NULL;
    Request *request = piece ? piece : parcel->request;
    request->worker = courier->worker;
    if (request->body_case == REQUEST__BODY_DELTA && !*request->delta->worker_name)
        request->delta->worker_name = g_strdup(courier->worker_name);
    size_t size = request__get_packed_size(request);
    if (size > MAX_MESSAGE_SIZE - ENVELOPE_SIZE) {
        settle_parcel(outbox);
        return fail(error, EXIT_INCOMPLETE,
                    "a listing or delta of %zu MiB is over the limit of %d MiB for a message",
                    size >> 20, MAX_MESSAGE_SIZE >> 20);
    }
    outbox->awaited_tag = ++courier->last_tag;
    courier->host->send(courier->host, outbox->awaited_tag, request,
                        TIMEOUT_MS + (Millis)(size / SLOWEST_BYTES_PER_MS));
    return true;
}

bool outbox_advance(Outbox *outbox, bool hurry, Millis now, GError **error) {
    if (outbox->awaited_tag || now < outbox->resume_at)
        return true;
    if (!outbox->parcels.head && (hurry || now >= premerge_due(outbox->premerge)))
        premerge_seal(outbox->premerge, &outbox->parcels);
    Parcel *parcel = g_queue_peek_head(&outbox->parcels);
    if (!parcel)
        return true;
    if (parcel->audit_profiles->len == 0)
        return send_parcel(outbox, parcel, error);
    request_audit(outbox, parcel);
    return true;
}

bool outbox_awaits(const Outbox *outbox, uint64_t tag) {
    return outbox->awaited_tag == tag;
}

void outbox_hear_audit(Outbox *outbox, AuditReference *reference) {
    outbox->awaited_tag = 0;
    ((Parcel *)g_queue_peek_head(&outbox->parcels))->request->delta->audit = reference;
}

static bool hear_about_piece(Outbox *outbox, const Receipt *receipt, GError **error) {
    size_t size = g_bytes_get_size(module_encoding(outbox->upload));
    if (receipt->outcome == OUTCOME__REFUSED) {
        settle_parcel(outbox);
        return fail(error, EXIT_INCOMPLETE,
                    "a module's names and records take %zu MiB, over the limit of %d MiB",
                    size >> 20, MAX_UNPACKED_SIZE >> 20);
    }
    outbox->uploaded += PIECE_SIZE;
    if (receipt->outcome != OUTCOME__ACCEPTED || outbox->uploaded >= size)
        outbox->upload = NULL;
    return true;
}

/* An atlas travels once, with the delta that it was asked for. Returns whether it was. */
static bool enclose_atlas(Outbox *outbox, const Receipt *receipt) {
    Request *request = ((Parcel *)g_queue_peek_head(&outbox->parcels))->request;
    if (request->body_case != REQUEST__BODY_DELTA)
        return false;
    ContentHash id;
    GBytes *atlas = receipt->outcome == OUTCOME__SEND_ATLAS &&
                            content_hash_from_bytes(BYTES_OF_FIELD(receipt->module), &id)
                        ? premerge_atlas(outbox->premerge, &id)
                        : NULL;
    g_free(request->delta->atlas.data);
    request->delta->atlas = atlas ? pack_bytes(bytes_of(atlas)) : (ProtobufCBinaryData){0};
    return atlas != NULL;
}

static void hear_about_parcel(Outbox *outbox, const Receipt *receipt, Millis now) {
    if (enclose_atlas(outbox, receipt))
        return;
    ContentHash id;
    if (receipt->outcome == OUTCOME__SEND_MODULE &&
        content_hash_from_bytes(BYTES_OF_FIELD(receipt->module), &id)) {
        outbox->upload = premerge_module(outbox->premerge, &id);
        outbox->uploaded = 0;
    }
    if (receipt->outcome == OUTCOME__REFUSED)
        log_info("delivery-refused", "job", LOG_NUMBER(outbox->job), "reason", receipt->reason);
    if (receipt->outcome == OUTCOME__ACCEPTED || receipt->outcome == OUTCOME__REFUSED)
        settle_parcel(outbox);
    else if (!outbox->upload)
        outbox->resume_at = now + PAUSE_WHEN_TOLD_MS;
}

bool outbox_hear_reply(Outbox *outbox, const Reply *reply, Millis now, GError **error) {
    outbox->awaited_tag = 0;
    if (reply && reply->body_case == REPLY__BODY_REFUSAL &&
        reply->refusal->kind == REFUSAL_KIND__BAD_REQUEST) {
        settle_parcel(outbox);
        return fail(error, EXIT_INCOMPLETE, "the coordinator refused a delivery: %s",
                    reply->refusal->message);
    }
    if (!reply || reply->body_case != REPLY__BODY_RECEIPT)
        outbox->resume_at = now + PAUSE_AFTER_FAILURE_MS;
    else if (outbox->upload)
        return hear_about_piece(outbox, reply->receipt, error);
    else
        hear_about_parcel(outbox, reply->receipt, now);
    return true;
}

bool outbox_is_empty(const Outbox *outbox) {
    return !outbox->parcels.head && premerge_due(outbox->premerge) == NEVER;
}
