/* The runtime writes its profile before the destructors of global objects run. What those call is
 * in no profile, but it can change a test's verdict, so a job that keeps its tests for reuse must
 * know it. For such a job the counters are scanned once more, when all else has run.
 * Each scan is announced first, so the collector notices one that never comes: the process may end
 * in a destructor, or dlclose may unload the module. */
#pragma once

#include "worker/capture/preload/snapshot.h"

/* Call before a module's final write. Returns the `seen` for its scan, which lies in `room`, or
 * NULL if there will be no second scan. */
uint64_t *late_counts_prepare(const Snapshot *snapshot, Buffer *room);

/* Call after that write, whose entry has this header. It takes `room` over. */
void late_counts_expect(const Snapshot *snapshot, const Image *image, EntryHeader header,
                        Buffer *room);
