#include "worker/reuse/packing.h"

#include "shared/base/reader.h"

#include <zstd.h>

enum {
    VERSION = 1,
    HEADER_SIZE = 1 + sizeof(ContentHash),
    CONTENT_LIMIT = 1 << 30,
    LEVEL = 1,
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(ZSTD_CCtx, ZSTD_freeCCtx)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ZSTD_DCtx, ZSTD_freeDCtx)

GBytes *packing_pack(Bytes content, const ContentHash *model_block, Bytes primer) {
    size_t capacity = ZSTD_compressBound(content.size);
    uint8_t *block = g_malloc(HEADER_SIZE + capacity);
    block[0] = VERSION;
    memcpy(block + 1, model_block ? model_block : &(ContentHash){0}, sizeof(ContentHash));
    g_autoptr(ZSTD_CCtx) context = ZSTD_createCCtx();
    ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel, LEVEL);
    ZSTD_CCtx_refPrefix(context, primer.data, primer.size);
    size_t size =
        ZSTD_compress2(context, block + HEADER_SIZE, capacity, content.data, content.size);
    g_assert(!ZSTD_isError(size)); /* there is room, so only memory can have run out */
    return g_bytes_new_take(g_realloc(block, HEADER_SIZE + size), HEADER_SIZE + size);
}

bool packing_model(Bytes block, ContentHash *model_block) {
    Reader reader = reader_of(block);
    reader_u8(&reader);
    return content_hash_from_bytes(reader_take(&reader, sizeof *model_block), model_block) &&
           !content_hash_equal(model_block, &(ContentHash){0});
}

GBytes *packing_unpack(Bytes block, Bytes primer) {
    Reader reader = reader_of(block);
    uint8_t version = reader_u8(&reader);
    reader_take(&reader, sizeof(ContentHash));
    Bytes frame = reader_take(&reader, reader_left(&reader));
    if (version != VERSION || frame.size == 0)
        return NULL;
    unsigned long long size = ZSTD_getFrameContentSize(frame.data, frame.size);
    g_autofree uint8_t *content = size <= CONTENT_LIMIT ? g_try_malloc(size + 1) : NULL;
    g_autoptr(ZSTD_DCtx) context = ZSTD_createDCtx();
    ZSTD_DCtx_refPrefix(context, primer.data, primer.size);
    return content && ZSTD_decompressDCtx(context, content, size, frame.data, frame.size) == size
               ? g_bytes_new_take(g_steal_pointer(&content), size)
               : NULL;
}
