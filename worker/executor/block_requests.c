#include "worker/executor/block_requests.h"

#include "proto/wire.h"
#include "shared/base/compress.h"

#include <errno.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

typedef struct {
    uint64_t ticket;
    int answered; /* an eventfd */
    GBytes *packed;
} Waiter;

struct BlockRequests {
    ReportSender *send;
    void *context;
    GMutex lock;
    uint64_t last_ticket;
    GHashTable *waiters; /* by ticket */
};

BlockRequests *block_requests_new(ReportSender *send, void *context) {
    BlockRequests *requests = g_new(BlockRequests, 1);
    *requests = (BlockRequests){
        .send = send, .context = context, .waiters = g_hash_table_new(g_int64_hash, g_int64_equal)};
    g_mutex_init(&requests->lock);
    return requests;
}

void block_requests_free(BlockRequests *requests) {
    g_hash_table_unref(requests->waiters);
    g_mutex_clear(&requests->lock);
    g_free(requests);
}

GBytes *block_requests_fetch(void *data, const ContentHash *hash, int cancel) {
    BlockRequests *requests = data;
    Waiter waiter = {.answered = eventfd(0, EFD_CLOEXEC)};
    if (waiter.answered < 0)
        return NULL;
    g_mutex_lock(&requests->lock);
    waiter.ticket = ++requests->last_ticket;
    g_hash_table_insert(requests->waiters, &waiter.ticket, &waiter);
    g_mutex_unlock(&requests->lock);

    Report report = REPORT__INIT;
    report.ticket = waiter.ticket;
    report.what_case = REPORT__WHAT_WANTS_BLOCK;
    report.wants_block = (ProtobufCBinaryData){sizeof *hash, (uint8_t *)hash->bytes};
    requests->send(requests->context, &report);
    struct pollfd events[] = {{waiter.answered, POLLIN, 0}, {cancel, POLLIN, 0}};
    while (poll(events, G_N_ELEMENTS(events), -1) < 0 && errno == EINTR)
        continue;

    g_mutex_lock(&requests->lock);
    g_hash_table_remove(requests->waiters, &waiter.ticket);
    g_mutex_unlock(&requests->lock);
    close(waiter.answered);
    g_autoptr(GBytes) packed = waiter.packed;
    return packed ? decompress_bytes(bytes_of(packed), MAX_UNPACKED_SIZE, NULL) : NULL;
}

void block_requests_hear(BlockRequests *requests, const Order *answer) {
    g_autoptr(GMutexLocker) locked G_GNUC_UNUSED = g_mutex_locker_new(&requests->lock);
    Waiter *waiter = g_hash_table_lookup(requests->waiters, &answer->ticket);
    if (!waiter)
        return;
    waiter->packed = g_bytes_new(answer->block.data, answer->block.len);
    eventfd_write(waiter->answered, 1);
}
