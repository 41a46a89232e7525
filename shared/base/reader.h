/* The one way in which outside bytes are read: little-endian, at any alignment, never out of
 * bounds. A read past the end gives zero and sets `failed` for good, so a parser may read several
 * fields and then check once. */
#pragma once

#include "shared/base/bytes.h"

#include <string.h>

enum {
    ULEB_MAX_SIZE = 10
};

typedef struct {
    Bytes bytes;
    size_t offset;
    bool failed;
} Reader;

static inline Reader reader_of(Bytes bytes) {
    return (Reader){.bytes = bytes};
}

static inline size_t reader_left(const Reader *reader) {
    return reader->bytes.size - reader->offset;
}

/* Marks the bytes as bad, and leaves none to read. */
static inline void reader_fail(Reader *reader) {
    reader->failed = true;
    reader->offset = reader->bytes.size;
}

/* The next `size` bytes, or none if there are fewer. */
static inline Bytes reader_take(Reader *reader, uint64_t size) {
    if (G_UNLIKELY(size > reader_left(reader))) {
        reader_fail(reader);
        return (Bytes){0};
    }
    if (size == 0)
        return (Bytes){0};
    Bytes taken = {reader->bytes.data + reader->offset, size};
    reader->offset += size;
    return taken;
}

/* As reader_take, for a count that may be large enough to overflow the product. */
Bytes reader_take_array(Reader *reader, uint64_t count, size_t item_size);

/* Goes to an offset from the start. */
void reader_seek(Reader *reader, uint64_t offset);

/* Skips to the next multiple of 8 from the start. */
void reader_align(Reader *reader);

void reader_skip_zeros(Reader *reader);

/* An unsigned number of 1 to 8 bytes. */
static inline uint64_t reader_number(Reader *reader, size_t width) {
    uint64_t number = 0;
    Bytes bytes = reader_take(reader, width);
    if (G_LIKELY(bytes.data))
        memcpy(&number, bytes.data, width);
    return GUINT64_FROM_LE(number);
}

static inline uint8_t reader_u8(Reader *reader) {
    return (uint8_t)reader_number(reader, sizeof(uint8_t));
}

static inline uint16_t reader_u16(Reader *reader) {
    return (uint16_t)reader_number(reader, sizeof(uint16_t));
}

static inline uint32_t reader_u32(Reader *reader) {
    return (uint32_t)reader_number(reader, sizeof(uint32_t));
}

static inline uint64_t reader_u64(Reader *reader) {
    return reader_number(reader, sizeof(uint64_t));
}

/* ULEB128. A number of over 64 bits fails. */
static inline uint64_t reader_uleb(Reader *reader) {
    uint64_t number = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint64_t byte = reader_u8(reader);
        number |= (byte & 0x7f) << shift;
        if (G_LIKELY(byte < 0x80)) {
            if (G_UNLIKELY(reader->failed || (shift == 63 && byte > 1)))
                break;
            return number;
        }
    }
    reader_fail(reader);
    return 0;
}

/* A ULEB128 number that fails if it is over `most`. */
static inline uint32_t reader_at_most(Reader *reader, uint32_t most) {
    uint64_t number = reader_uleb(reader);
    if (G_UNLIKELY(number > most))
        reader_fail(reader);
    return reader->failed ? 0 : (uint32_t)number;
}

/* A borrowed string that ends with a NUL, or "" if that is missing. */
const char *reader_string(Reader *reader);
