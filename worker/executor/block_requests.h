/* An executor has no connection to the coordinator, so it asks its worker for the blocks of an
 * earlier job. Thread-safe. */
#pragma once

#include "proto/executor.pb-c.h"
#include "shared/base/hash.h"

typedef struct BlockRequests BlockRequests;

typedef void ReportSender(void *context, const Report *report);

BlockRequests *block_requests_new(ReportSender *send, void *context);
void block_requests_free(BlockRequests *requests);

/* As BlockFetcher.fetch: it waits until the answer is heard, or `cancel` is readable. */
GBytes *block_requests_fetch(void *requests, const ContentHash *hash, int cancel);

void block_requests_hear(BlockRequests *requests, const Order *answer);
