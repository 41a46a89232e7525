/* Each release of LLVM that covfarm knows, and how it lays out a raw profile. The raw reader, the
 * capture library and every message about versions follow from this one table, so a new release is
 * one more row. Only a change inside indexed records also needs code (indexed_format.h).
 *
 * The capture library includes this file, so it uses nothing but C itself. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define RAW_MAGIC_64 UINT64_C(0xff6c70726f667281)
#define RAW_MAGIC_32 UINT64_C(0xff6c70726f665281)

/* The 64-bit words that begin the header of every version. */
enum {
    RAW_WORD_MAGIC,
    RAW_WORD_VERSION,
    RAW_WORD_BINARY_IDS_SIZE,
    RAW_WORD_RECORDS,
    RAW_WORD_PADDING_BEFORE_COUNTERS,
    RAW_WORD_COUNTERS,
    RAW_WORD_PADDING_AFTER_COUNTERS,
};

/* A place of 0 means that the version lacks the field. */
typedef struct {
    /* The number of words in the header, and the places of the other words that covfarm needs. */
    uint8_t words;
    uint8_t bitmap_size;      /* the padding after the bitmap follows */
    uint8_t uniform_counters; /* which only code for a GPU has */
    uint8_t names_size;
    uint8_t counters_delta;
    uint8_t bitmap_delta;
    uint8_t vtables; /* the size of their names follows */

    /* A record is two 64-bit hashes, some pointers, a 32-bit number of counters, a 16-bit number of
     * sites for each kind of value, and last the 32-bit size of its bitmap, if it has one. The
     * first pointer is to the counters. */
    uint8_t pointers;
    uint8_t bitmap_pointer;
    uint8_t function_pointer;
    uint8_t value_kinds;
} RawLayout;

typedef struct {
    unsigned major;
    unsigned first_rust; /* the minor version of the first Rust 1.x that is built on it */
    unsigned indexed_version;
    unsigned raw_version;
    RawLayout layout; /* only in the first row of each raw version */
} LlvmRelease;

// clang-format off
static const LlvmRelease llvm_releases[] = {
    /* LLVM Rust indexed raw   header                       record */
    {14,    60,  7,      8,   {11, 0, 0,  7,  8,  0,  0,    3, 0, 1, 2}},
    {15,    65,  8,      8,   {0}},
    {16,    70,  9,      8,   {0}},
    {17,    73,  10,     8,   {0}},
    {18,    78,  11,     9,   {14, 7, 0,  9, 10, 11,  0,    4, 1, 2, 2}},
    {19,    82,  12,     10,  {16, 7, 0,  9, 10, 11, 13,    4, 1, 2, 3}},
    {20,    87,  12,     10,  {0}},
    {21,    91,  12,     10,  {0}},
    {22,    95,  13,     10,  {0}},
    {23,    99,  14,     11,  {19, 7, 9, 12, 13, 14, 16,    5, 2, 3, 3}},
};
// clang-format on

#define LLVM_RELEASES (sizeof llvm_releases / sizeof *llvm_releases)
#define LLVM_OLDEST_KNOWN (llvm_releases[0].major)
#define LLVM_NEWEST_KNOWN (llvm_releases[LLVM_RELEASES - 1].major)
#define RAW_VERSION_OLDEST (llvm_releases[0].raw_version)
#define RAW_VERSION_NEWEST (llvm_releases[LLVM_RELEASES - 1].raw_version)
#define INDEXED_OLDEST (llvm_releases[0].indexed_version)
#define INDEXED_NEWEST (llvm_releases[LLVM_RELEASES - 1].indexed_version)

/* NULL for an unknown version. */
static inline const LlvmRelease *first_release_writing(uint64_t raw_version) {
    for (size_t i = 0; i < LLVM_RELEASES; i++)
        if (llvm_releases[i].raw_version == raw_version)
            return &llvm_releases[i];
    return NULL;
}

/* Where the fields of a record are, in bytes from its start. */
typedef struct {
    uint8_t size;
    uint8_t counter_pointer;
    uint8_t bitmap_pointer;
    uint8_t function_pointer;
    uint8_t counter_count;
    uint8_t site_counts;
    uint8_t value_kinds;
    uint8_t bitmap_size;
} RecordOffsets;

static inline RecordOffsets record_offsets(const RawLayout *layout, unsigned pointer_size) {
    unsigned pointers = 2 * sizeof(uint64_t);
    unsigned counter_count = pointers + (layout->pointers * pointer_size);
    unsigned site_counts = counter_count + sizeof(uint32_t);
    unsigned after_sites = (site_counts + (layout->value_kinds * sizeof(uint16_t)) + 3) & ~3U;
    bool has_bitmap = layout->bitmap_pointer != 0;
    return (RecordOffsets){
        .size = (after_sites + (has_bitmap ? sizeof(uint32_t) : 0) + 7) & ~7U,
        .counter_pointer = pointers,
        .bitmap_pointer = has_bitmap ? pointers + (layout->bitmap_pointer * pointer_size) : 0,
        .function_pointer = pointers + (layout->function_pointer * pointer_size),
        .counter_count = counter_count,
        .site_counts = site_counts,
        .value_kinds = layout->value_kinds,
        .bitmap_size = has_bitmap ? after_sites : 0,
    };
}
