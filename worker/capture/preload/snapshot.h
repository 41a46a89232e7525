/* One raw profile as the runtime writes it, piece by piece. The large parts are not copied: they
 * are the module's own sections. */
#pragma once

#include "shared/profile/versions.h"
#include "worker/capture/preload/image.h"
#include "worker/capture/preload/scan.h"

typedef enum {
    PART_RECORDS,
    PART_COUNTERS,
    PART_BITMAP,
    PART_NAMES,
    PART_VTABLES,
    PART_VTABLE_NAMES,
    PARTS,
} Part;

/* Starts as all zeros. */
typedef struct {
    uint64_t position;
    uint32_t version;
    bool byte_counters;
    bool refused; /* its version is unknown, or it is not written as that version is */

    Buffer head; /* the header, then the binary ids */
    size_t header_size;
    RecordOffsets record;
    Span parts[PARTS];
    uint64_t offsets[PARTS];
    uint64_t values_offset;
    Buffer values;
} Snapshot;

void snapshot_write(Snapshot *snapshot, const void *data, size_t size);
void snapshot_release(Snapshot *snapshot);

/* Whether all the parts before `end` have arrived. */
bool snapshot_has(const Snapshot *snapshot, Part end);

static inline AreaKind snapshot_counter_kind(const Snapshot *snapshot) {
    return snapshot->byte_counters ? AREA_BYTE_COUNTERS : AREA_COUNTERS;
}

/* Appends the counts in the encoding of shared/profile/counter_sum.h. `seen` is for the counters,
 * as in scan_area. */
void snapshot_encode(const Snapshot *snapshot, uint64_t *seen, Buffer *counts);
