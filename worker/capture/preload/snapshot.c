#include "worker/capture/preload/snapshot.h"

#include "worker/capture/preload/scan.h"
#include "worker/capture/preload/values.h"

#define RAW_MAGIC UINT64_C(0xff6c70726f667281)
#define BYTE_COVERAGE_FLAG (UINT64_C(1) << 60)

/* The words of a header that all versions share. */
enum {
    WORD_MAGIC,
    WORD_VERSION,
    WORD_BINARY_IDS_SIZE,
    WORD_RECORDS,
    WORD_PADDING_BEFORE_COUNTERS,
    WORD_COUNTERS,
    WORD_PADDING_AFTER_COUNTERS,
};

/* Where a version has the others; 0 if it lacks one. */
typedef struct {
    uint32_t version;
    uint8_t words;
    uint8_t record_size;
    uint8_t bitmap_size;
    uint8_t padding_after_bitmap;
    uint8_t names_size;
    uint8_t vtables;
    uint8_t vtable_names_size;
} Layout;

static const Layout layouts[] = {
    {8, 11, 48, 0, 0, 7, 0, 0},
    {9, 14, 64, 7, 8, 9, 0, 0},
    {10, 16, 64, 7, 8, 9, 13, 14},
};

static uint64_t word(const uint8_t *header, size_t index) {
    return index ? load_u64(header + (index * sizeof(uint64_t))) : 0;
}

static void lay_out(Snapshot *snapshot, const Layout *layout, const uint8_t *header) {
    snapshot->header_size = layout->words * sizeof(uint64_t);
    snapshot->record_size = layout->record_size;
    snapshot->byte_counters = word(header, WORD_VERSION) & BYTE_COVERAGE_FLAG;
    const uint64_t sizes[PARTS] = {
        word(header, WORD_RECORDS) * layout->record_size,
        word(header, WORD_COUNTERS) * (snapshot->byte_counters ? 1 : sizeof(uint64_t)),
        word(header, layout->bitmap_size),
        word(header, layout->names_size),
        word(header, layout->vtables) * VTABLE_RECORD_SIZE,
        word(header, layout->vtable_names_size),
    };
    const uint64_t paddings[PART_NAMES] = {
        word(header, WORD_PADDING_BEFORE_COUNTERS),
        word(header, WORD_PADDING_AFTER_COUNTERS),
        word(header, layout->padding_after_bitmap),
    };
    uint64_t offset = snapshot->header_size + word(header, WORD_BINARY_IDS_SIZE);
    for (Part part = 0; part < PARTS; part++) {
        snapshot->offsets[part] = offset;
        snapshot->parts[part].size = sizes[part];
        offset += part < PART_NAMES ? sizes[part] + paddings[part] : round_up_8(sizes[part]);
    }
    snapshot->values_offset = offset;
}

static bool read_header(Snapshot *snapshot, const uint8_t *header, size_t size) {
    if (size < 2 * sizeof(uint64_t) || load_u64(header) != RAW_MAGIC)
        return false;
    snapshot->version = (uint32_t)word(header, WORD_VERSION);
    for (const Layout *layout = layouts; layout < layouts + (sizeof layouts / sizeof *layouts);
         layout++)
        if (layout->version == snapshot->version && size == layout->words * sizeof(uint64_t)) {
            lay_out(snapshot, layout, header);
            return true;
        }
    return false;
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

void snapshot_encode(const Snapshot *snapshot, Buffer *counts) {
    scan_area(snapshot->parts[PART_COUNTERS],
              snapshot->byte_counters ? AREA_BYTE_COUNTERS : AREA_COUNTERS, counts);
    scan_area(snapshot->parts[PART_BITMAP], AREA_BITMAP, counts);
    values_encode(snapshot, counts);
    counts->failed |= snapshot->head.failed || snapshot->values.failed;
}
