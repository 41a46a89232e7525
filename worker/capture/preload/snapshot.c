#include "worker/capture/preload/snapshot.h"

#include "worker/capture/preload/values.h"

#define BYTE_COVERAGE_FLAG (UINT64_C(1) << 60)

static uint64_t word(const uint8_t *header, size_t place) {
    return place ? load_u64(header + (place * sizeof(uint64_t))) : 0;
}

static uint64_t word_after(const uint8_t *header, size_t place) {
    return place ? word(header, place + 1) : 0;
}

static void lay_out(Snapshot *snapshot, const RawLayout *layout, const uint8_t *header) {
    snapshot->header_size = layout->words * sizeof(uint64_t);
    snapshot->record = record_offsets(layout, sizeof(void *));
    snapshot->byte_counters = word(header, RAW_WORD_VERSION) & BYTE_COVERAGE_FLAG;
    const uint64_t sizes[PARTS] = {
        word(header, RAW_WORD_RECORDS) * snapshot->record.size,
        word(header, RAW_WORD_COUNTERS) * (snapshot->byte_counters ? 1 : sizeof(uint64_t)),
        word(header, layout->bitmap_size),
        word(header, layout->names_size),
        word(header, layout->vtables) * VTABLE_RECORD_SIZE,
        word_after(header, layout->vtables),
    };
    const uint64_t paddings[PART_NAMES] = {
        word(header, RAW_WORD_PADDING_BEFORE_COUNTERS),
        word(header, RAW_WORD_PADDING_AFTER_COUNTERS),
        word_after(header, layout->bitmap_size),
    };
    uint64_t offset = snapshot->header_size + word(header, RAW_WORD_BINARY_IDS_SIZE);
    for (Part part = 0; part < PARTS; part++) {
        snapshot->offsets[part] = offset;
        snapshot->parts[part].size = sizes[part];
        offset += part < PART_NAMES ? sizes[part] + paddings[part] : round_up_8(sizes[part]);
    }
    snapshot->values_offset = offset;
}

static bool read_header(Snapshot *snapshot, const uint8_t *header, size_t size) {
    if (size < 2 * sizeof(uint64_t) || load_u64(header) != RAW_MAGIC_64)
        return false;
    snapshot->version = (uint32_t)word(header, RAW_WORD_VERSION);
    const LlvmRelease *release = first_release_writing(snapshot->version);
    if (!release || size != release->layout.words * sizeof(uint64_t) ||
        word(header, release->layout.uniform_counters))
        return false;
    lay_out(snapshot, &release->layout, header);
    return true;
}

void snapshot_write(Snapshot *snapshot, const void *data, size_t size) {
    if (size == 0 || snapshot->refused)
        return;
    if (snapshot->position == 0 && !read_header(snapshot, data, size))
        snapshot->refused = true;
    else if (snapshot->position < snapshot->offsets[PART_RECORDS])
        buffer_append(&snapshot->head, data, size);
    else if (snapshot->position >= snapshot->values_offset)
        buffer_append(&snapshot->values, data, size);
    else
        for (Part part = 0; part < PARTS; part++)
            if (snapshot->position == snapshot->offsets[part] && size == snapshot->parts[part].size)
                snapshot->parts[part].data = data;
    snapshot->position += size;
}

void snapshot_release(Snapshot *snapshot) {
    buffer_release(&snapshot->values);
    buffer_release(&snapshot->head);
    *snapshot = (Snapshot){0};
}

bool snapshot_has(const Snapshot *snapshot, Part end) {
    for (Part part = 0; part < end; part++)
        if (snapshot->parts[part].size && !snapshot->parts[part].data)
            return false;
    return snapshot->header_size != 0;
}

void snapshot_encode(const Snapshot *snapshot, uint64_t *seen, Buffer *counts) {
    scan_area(snapshot->parts[PART_COUNTERS], snapshot_counter_kind(snapshot), seen, counts);
    scan_area(snapshot->parts[PART_BITMAP], AREA_BITMAP, NULL, counts);
    values_encode(snapshot, counts);
    counts->failed |= snapshot->head.failed || snapshot->values.failed;
}
