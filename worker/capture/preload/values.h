/* Value sites hold addresses, which mean something only in this process. */
#pragma once

#include "worker/capture/preload/snapshot.h"

enum {
    VTABLE_RECORD_SIZE = 24
};

/* Appends the list of sites and its final 0, with name hashes in place of addresses. */
void values_encode(const Snapshot *snapshot, Buffer *counts);
