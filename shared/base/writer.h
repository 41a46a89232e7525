/* Appends to a GString what shared/base/reader.h reads. */
#pragma once

#include "shared/base/reader.h"

static inline void write_bytes(GString *out, Bytes bytes) {
    if (bytes.size > 0)
        g_string_append_len(out, (const char *)bytes.data, (gssize)bytes.size);
}

/* The low `width` bytes of a number, little-endian. */
static inline void write_number(GString *out, uint64_t number, size_t width) {
    number = GUINT64_TO_LE(number);
    if (G_LIKELY(out->len + sizeof number < out->allocated_len)) {
        memcpy(out->str + out->len, &number, sizeof number);
        out->len += width;
        out->str[out->len] = '\0';
    } else {
        write_bytes(out, (Bytes){(const uint8_t *)&number, width});
    }
}

static inline void write_u16(GString *out, uint16_t number) {
    write_number(out, number, sizeof number);
}

static inline void write_u32(GString *out, uint32_t number) {
    write_number(out, number, sizeof number);
}

static inline void write_u64(GString *out, uint64_t number) {
    write_number(out, number, sizeof number);
}

static inline void write_uleb(GString *out, uint64_t number) {
    for (; number >= 0x80; number >>= 7)
        write_number(out, number | 0x80, 1);
    write_number(out, number, 1);
}

/* With its NUL. */
static inline void write_string(GString *out, const char *text) {
    write_bytes(out, (Bytes){(const uint8_t *)text, strlen(text) + 1});
}

/* Zeros, up to the next multiple of 8 from the start. */
static inline void write_padding(GString *out) {
    write_number(out, 0, -out->len % sizeof(uint64_t));
}

static inline Bytes bytes_written(const GString *out) {
    return (Bytes){(const uint8_t *)out->str, out->len};
}
