#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* A borrowed run of bytes. Owned bytes are GBytes. */
typedef struct {
    const uint8_t *data;
    size_t size;
} Bytes;

static inline Bytes bytes_of(GBytes *owned) {
    return (Bytes){g_bytes_get_data(owned, NULL), g_bytes_get_size(owned)};
}

/* Without its NUL. */
static inline Bytes bytes_of_text(const char *text) {
    return (Bytes){(const uint8_t *)text, strlen(text)};
}

/* A copy that ends with a NUL; never NULL. */
static inline char *text_of_bytes(Bytes bytes) {
    return g_strndup(bytes.size ? (const char *)bytes.data : "", bytes.size);
}

static inline bool bytes_equal(Bytes a, Bytes b) {
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

/* Borrows a protobuf `bytes` field. */
#define BYTES_OF_FIELD(field) ((Bytes){(field).data, (field).len})
