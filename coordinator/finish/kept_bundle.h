/* A bundle on a standing farm, which is no file but blocks in the store. */
#pragma once

#include "coordinator/store/store.h"

/* `blocks` are those of bundle_blocks. It joins the store's open transaction. */
void kept_bundle_add(Store *store, uint64_t job, const GPtrArray *blocks);

/* Up to `limit` bytes of the bundle's file, from `offset` on. Sets `size` to that of the whole
 * file. Returns NULL if something that it needs is damaged or gone. */
GBytes *kept_bundle_read(Store *store, uint64_t job, uint64_t offset, size_t limit, uint64_t *size);
