/* Numbers by the hash of a function's name. A report on llc fills such tables with half a million
 * names, and a GHashTable, which cannot be given its size, spent a quarter of the time on that. */
#pragma once

#include <glib.h>
#include <stdint.h>

typedef struct {
    uint64_t hash;
    uint32_t number; /* 0 if the slot is free */
} NameSlot;

typedef struct {
    NameSlot *slots;
    unsigned bits;
} NameTable;

/* With room for that many names, and no more. */
static inline NameTable name_table_new(size_t capacity) {
    unsigned bits = g_bit_storage(capacity + (capacity / 2) + 1);
    return (NameTable){g_new0(NameSlot, (size_t)1 << bits), bits};
}

static inline void name_table_clear(NameTable *table) {
    g_free(table->slots);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(NameTable, name_table_clear)

static inline size_t name_table_home(const NameTable *table, uint64_t hash) {
    return (hash * UINT64_C(0x9e3779b97f4a7c15)) >> (64 - table->bits);
}

/* A table is larger than the CPU's caches, so a loop should ask for a slot some turns ahead. */
enum {
    PREFETCH_DISTANCE = 16
};

static inline void name_table_prefetch(const NameTable *table, uint64_t hash) {
    __builtin_prefetch(&table->slots[name_table_home(table, hash)]);
}

/* The name's slot, or else the free one that it would take. Any thread may read at once. */
static inline NameSlot *name_table_slot(const NameTable *table, uint64_t hash) {
    size_t at = name_table_home(table, hash);
    while (table->slots[at].number != 0 && table->slots[at].hash != hash)
        at = (at + 1) & (((size_t)1 << table->bits) - 1);
    return &table->slots[at];
}
