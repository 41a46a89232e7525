#include "shared/base/compress.h"

#include "shared/base/error.h"
#include "shared/base/reader.h"

#include <lz4.h>
#include <string.h>

enum {
    PREFIX_SIZE = sizeof(uint32_t),
    BEST_POSSIBLE_RATIO = 255,
};

GBytes *compress_bytes(Bytes plain) {
    g_assert(plain.size <= LZ4_MAX_INPUT_SIZE);
    int capacity = LZ4_compressBound((int)plain.size);
    char *packed = g_malloc(PREFIX_SIZE + (size_t)capacity);
    uint32_t prefix = GUINT32_TO_LE(plain.size);
    memcpy(packed, &prefix, PREFIX_SIZE);
    size_t size =
        PREFIX_SIZE + (size_t)LZ4_compress_default((const char *)plain.data, packed + PREFIX_SIZE,
                                                   (int)plain.size, capacity);
    return g_bytes_new_take(g_realloc(packed, size), size);
}

GBytes *decompress_bytes(Bytes packed, size_t limit, GError **error) {
    if (packed.size <= PREFIX_SIZE || packed.size > LZ4_MAX_INPUT_SIZE) {
        fail(error, ERROR_FAILED, "%zu bytes cannot be lz4 data", packed.size);
        return NULL;
    }
    Reader reader = reader_of(packed);
    size_t size = reader_u32(&reader);
    size_t most = MIN(MIN(limit, LZ4_MAX_INPUT_SIZE), packed.size * BEST_POSSIBLE_RATIO);
    if (size > most) {
        fail(error, ERROR_FAILED, "lz4 data claims to hold %zu bytes; the limit is %zu", size,
             most);
        return NULL;
    }
    g_autofree char *plain = g_malloc(size + 1);
    if (LZ4_decompress_safe((const char *)packed.data + PREFIX_SIZE, plain,
                            (int)(packed.size - PREFIX_SIZE), (int)size) != (int)size) {
        fail(error, ERROR_FAILED, "lz4 data is damaged");
        return NULL;
    }
    return g_bytes_new_take(g_steal_pointer(&plain), size);
}
