/* Growing runs of bytes, from mmap: the program's heap may be broken or locked. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    const uint8_t *data;
    size_t size;
} Span;

/* Starts as all zeros. Once it could not grow, `failed` stays set. */
typedef struct {
    uint8_t *data;
    size_t size;
    size_t capacity;
    bool failed;
} Buffer;

/* Room for `size` more bytes, zero unless written before; NULL on failure. */
uint8_t *buffer_room(Buffer *buffer, size_t size);
void buffer_append(Buffer *buffer, const void *data, size_t size);
void buffer_append_uleb(Buffer *buffer, uint64_t number);
void buffer_release(Buffer *buffer);

/* Maps the memory that buffers take while the library is sealed. */
void buffers_reserve(void);

static inline Span buffer_span(const Buffer *buffer) {
    return (Span){buffer->data, buffer->size};
}

enum {
    ULEB_LIMIT = 10
};

static inline uint8_t *put_uleb(uint8_t *out, uint64_t number) {
    for (; number >= 0x80; number >>= 7)
        *out++ = (uint8_t)(number | 0x80);
    *out++ = (uint8_t)number;
    return out;
}

static inline uint64_t load_u64(const uint8_t *bytes) {
    uint64_t number;
    __builtin_memcpy(&number, bytes, sizeof number);
    return number;
}

static inline uint32_t load_u32(const uint8_t *bytes) {
    uint32_t number;
    __builtin_memcpy(&number, bytes, sizeof number);
    return number;
}

static inline size_t round_up_8(size_t size) {
    return (size + 7) & ~(size_t)7;
}
