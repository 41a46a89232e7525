#include "shared/profile/names.h"

#include "shared/base/writer.h"

#include <libdeflate.h>

enum {
    NAME_SEPARATOR = 1,
    MD5_SIZE = 16,
    BEST_DEFLATE_RATIO = 1032,
    INFLATED_LIMIT = 1 << 30,
};

uint64_t name_hash(GChecksum *md5, Bytes name) {
    uint8_t digest[MD5_SIZE];
    gsize size = sizeof digest;
    g_checksum_reset(md5);
    g_checksum_update(md5, name.data, (gssize)name.size);
    g_checksum_get_digest(md5, digest, &size);
    Reader reader = reader_of((Bytes){digest, size});
    return reader_u64(&reader);
}

uint8_t *inflate_exactly(Bytes stream, uint64_t size) {
    if (stream.size == 0 || size > INFLATED_LIMIT || size > stream.size * BEST_DEFLATE_RATIO)
        return NULL;
    g_autofree uint8_t *plain = g_try_malloc(size + 1);
    struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
    bool whole = plain && inflater &&
                 libdeflate_zlib_decompress(inflater, stream.data, stream.size, plain, size,
                                            NULL) == LIBDEFLATE_SUCCESS;
    libdeflate_free_decompressor(inflater);
    return whole ? g_steal_pointer(&plain) : NULL;
}

static void visit_joined(Bytes joined, NameVisitor *visit, void *context) {
    for (size_t start = 0; start < joined.size;) {
        const uint8_t *name = joined.data + start;
        const uint8_t *end = memchr(name, NAME_SEPARATOR, joined.size - start);
        size_t size = end ? (size_t)(end - name) : joined.size - start;
        if (size > 0)
            visit((Bytes){name, size}, context);
        start += size + 1;
    }
}

typedef struct {
    Bytes stored;
    uint64_t plain_size;
    bool is_packed;
} Chunk;

static Chunk read_chunk(Reader *reader) {
    uint64_t plain_size = reader_uleb(reader);
    uint64_t packed_size = reader_uleb(reader);
    return (Chunk){reader_take(reader, packed_size ? packed_size : plain_size), plain_size,
                   packed_size > 0};
}

Bytes names_take_chunks(Reader *packed, size_t size) {
    size_t start = packed->offset;
    for (reader_skip_zeros(packed); reader_left(packed) > 0 && packed->offset - start < size;
         reader_skip_zeros(packed))
        read_chunk(packed);
    return (Bytes){packed->bytes.data + start, packed->offset - start};
}

bool names_each(Bytes packed, NameVisitor *visit, void *context, GError **error) {
    Reader reader = reader_of(packed);
    for (reader_skip_zeros(&reader); reader_left(&reader) > 0; reader_skip_zeros(&reader)) {
        size_t offset = reader.offset;
        Chunk chunk = read_chunk(&reader);
        g_autofree uint8_t *plain =
            chunk.is_packed ? inflate_exactly(chunk.stored, chunk.plain_size) : NULL;
        if (reader.failed || (chunk.is_packed && !plain))
            return profile_fail(error, PROFILE_INCONSISTENT,
                                "its function names are damaged (at byte %zu of %zu), as happens "
                                "when two processes write to one file",
                                offset, packed.size);
        visit_joined(plain ? (Bytes){plain, chunk.plain_size} : chunk.stored, visit, context);
    }
    return true;
}

char *name_text(Bytes name) {
    char *text = g_utf8_make_valid((const char *)name.data, (gssize)name.size);
    for (char *letter = text; *letter; letter++)
        if (g_ascii_iscntrl(*letter))
            *letter = '?';
    return text;
}

bool name_can_be_packed(Bytes name) {
    return name.size > 0 && !memchr(name.data, NAME_SEPARATOR, name.size);
}

void names_append(GString *packed, Bytes name) {
    write_uleb(packed, name.size);
    write_uleb(packed, 0);
    write_bytes(packed, name);
}
