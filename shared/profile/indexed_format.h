/* What the reader and the writer of indexed profiles share. */
#pragma once

#include "shared/profile/format.h"

#define INDEXED_MAGIC UINT64_C(0x8169666f72706cff)

/* Each version, by what it added. */
enum {
    INDEXED_WITH_MEMPROF = 8,
    INDEXED_WITH_BINARY_IDS = 9,
    INDEXED_WITH_TRACES = 10,
    INDEXED_WITH_BITMAPS = 11,
    INDEXED_WITH_VTABLES = 12, /* and with another order of the bits in MC/DC bitmaps */
    INDEXED_WITH_SHORT_HASHES = 13,
    INDEXED_WITH_PACKED_BITMAPS = 14, /* and with the size of a GPU's uniformity data after them */
};

/* How many bytes hold each byte of a bitmap. */
static inline size_t indexed_bitmap_stride(unsigned version) {
    return version >= INDEXED_WITH_PACKED_BITMAPS ? 1 : sizeof(uint64_t);
}

/* The size of a bitmap with its padding. */
static inline uint64_t indexed_bitmap_room(unsigned version, uint32_t size) {
    return ((size * indexed_bitmap_stride(version)) + 7) & ~UINT64_C(7);
}

/* Since LLVM 16, the two values above this one mark a function as hot or warm instead. */
static inline uint64_t indexed_largest_count(unsigned version) {
    return version >= INDEXED_WITH_BINARY_IDS ? UINT64_MAX - 2 : UINT64_MAX;
}
