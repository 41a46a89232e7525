#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* A borrowed run of bytes. Owned bytes are GBytes. */
typedef struct {
    const uint8_t *data;
    size_t size;
} Bytes;

static inline Bytes bytes_of(GBytes *owned) {
    return (Bytes){g_bytes_get_data(owned, NULL), g_bytes_get_size(owned)};
}

/* Borrows a protobuf `bytes` field. */
#define BYTES_OF_FIELD(field) ((Bytes){(field).data, (field).len})
