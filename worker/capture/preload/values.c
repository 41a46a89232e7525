#include "worker/capture/preload/values.h"

enum {
    KIND_CALL_TARGET,
    KIND_MEMORY_SIZE,
    KIND_VTABLE,
};

enum {
    BLOCK_HEADER_SIZE = 8, /* its size, its number of kinds */
    KIND_HEADER_SIZE = 8,  /* the kind, its number of sites */
    PAIR_SIZE = 16,
    VTABLE_ADDRESS_OFFSET = 8,
    VTABLE_SIZE_OFFSET = 16,
};

/* A walk over all sites. The value data has every site of every record, in the order of places. */
typedef struct {
    Span data;
    size_t offset;
    uint32_t kinds_left;
    uint32_t sites_left;
    const uint8_t *sizes;

    uint32_t kind;
    uint8_t pair_count;
    const uint8_t *pairs;
} Walk;

static const uint8_t *take(Walk *walk, size_t size) {
    if (!walk->data.data || size > walk->data.size - walk->offset)
        return NULL;
    walk->offset += size;
    return walk->data.data + walk->offset - size;
}

static bool walk_next(Walk *walk) {
    while (walk->sites_left == 0) {
        const uint8_t *header = take(walk, walk->kinds_left ? KIND_HEADER_SIZE : BLOCK_HEADER_SIZE);
        if (!header)
            return false;
        if (walk->kinds_left == 0) {
            walk->kinds_left = load_u32(header + sizeof(uint32_t));
            continue;
        }
        walk->kinds_left--;
        walk->kind = load_u32(header);
        walk->sites_left = load_u32(header + sizeof(uint32_t));
        walk->sizes = take(walk, round_up_8(walk->sites_left));
        if (!walk->sizes)
            return false;
    }
    walk->sites_left--;
    walk->pair_count = *walk->sizes++;
    walk->pairs = take(walk, (size_t)walk->pair_count * PAIR_SIZE);
    return walk->pairs != NULL;
}

/* The addresses that were called or loaded as vtables, in an open hash table. */
typedef struct {
    uint64_t address;
    uint64_t name_hash;
} Target;

typedef struct {
    Target *slots;
    size_t mask;
} Targets;

static Target *target_slot(Targets targets, uint64_t address) {
    size_t slot = (address * UINT64_C(0x9e3779b97f4a7c15)) >> 32;
    while (targets.slots[slot & targets.mask].address &&
           targets.slots[slot & targets.mask].address != address)
        slot++;
    return &targets.slots[slot & targets.mask];
}

static Targets name_targets(const Snapshot *snapshot, Buffer *memory) {
    size_t addresses = 0;
    for (Walk walk = {.data = buffer_span(&snapshot->values)}; walk_next(&walk);)
        addresses += walk.kind != KIND_MEMORY_SIZE ? walk.pair_count : 0;
    size_t capacity = 1;
    while (capacity <= 2 * addresses)
        capacity *= 2;
    Targets targets = {(Target *)buffer_room(memory, capacity * sizeof(Target)), capacity - 1};
    if (!targets.slots || addresses == 0)
        return targets;

    for (Walk walk = {.data = buffer_span(&snapshot->values)}; walk_next(&walk);)
        for (size_t i = 0; walk.kind == KIND_CALL_TARGET && i < walk.pair_count; i++) {
            uint64_t address = load_u64(walk.pairs + (i * PAIR_SIZE));
            target_slot(targets, address)->address = address;
        }
    Span records = snapshot->parts[PART_RECORDS];
    size_t address_offset = snapshot->record.function_pointer;
    for (size_t at = 0; at < records.size; at += snapshot->record.size) {
        Target *target = target_slot(targets, load_u64(records.data + at + address_offset));
        if (target->address && !target->name_hash) /* folded functions share an address */
            target->name_hash = load_u64(records.data + at);
    }
    return targets;
}

static uint64_t search_vtables(Span vtables, uint64_t address) {
    for (size_t at = 0; at < vtables.size; at += VTABLE_RECORD_SIZE) {
        const uint8_t *vtable = vtables.data + at;
        uint64_t start = load_u64(vtable + VTABLE_ADDRESS_OFFSET);
        if (start && address - start < load_u32(vtable + VTABLE_SIZE_OFFSET))
            return load_u64(vtable);
    }
    return 0;
}

static uint64_t vtable_name(Targets targets, Span vtables, uint64_t address) {
    Target *target = target_slot(targets, address);
    if (target->address != address)
        *target = (Target){address, search_vtables(vtables, address)};
    return target->name_hash;
}

void values_encode(const Snapshot *snapshot, Buffer *counts) {
    Buffer memory = {0};
    Targets targets = snapshot->values.size ? name_targets(snapshot, &memory) : (Targets){0};
    uint64_t step = 0;
    for (Walk walk = {.data = buffer_span(&snapshot->values)}; targets.slots && walk_next(&walk);) {
        step++;
        if (walk.pair_count == 0)
            continue;
        buffer_append_uleb(counts, step);
        buffer_append_uleb(counts, walk.pair_count);
        step = 0;
        for (size_t i = 0; i < walk.pair_count; i++) {
            uint64_t value = load_u64(walk.pairs + (i * PAIR_SIZE));
            if (walk.kind == KIND_CALL_TARGET)
                value = target_slot(targets, value)->name_hash;
            else if (walk.kind == KIND_VTABLE)
                value = vtable_name(targets, snapshot->parts[PART_VTABLES], value);
            buffer_append_uleb(counts, value);
            buffer_append_uleb(counts, load_u64(walk.pairs + (i * PAIR_SIZE) + sizeof value));
        }
    }
    buffer_append_uleb(counts, 0);
    counts->failed |= memory.failed;
    buffer_release(&memory);
}
