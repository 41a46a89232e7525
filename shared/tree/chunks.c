#include "shared/tree/chunks.h"

#include <unistd.h>
#include <xxhash.h>

/* Changing any of these makes every cache miss once. */
enum {
    SMALLEST_CHUNK = 4 << 10,
    LARGEST_CHUNK = 64 << 10,
    CUT_BITS = 13, /* past the smallest size, one place in 8,192 is a cut */
    WINDOW = 64,   /* the bytes that the rolling hash remembers */
};

enum {
    BUFFER_SIZE = 8 * LARGEST_CHUNK
};

static void *make_gears(void *unused G_GNUC_UNUSED) {
    static uint64_t gears[UINT8_MAX + 1];
    for (unsigned i = 0; i < G_N_ELEMENTS(gears); i++)
        gears[i] = XXH64(&(uint8_t){(uint8_t)i}, 1, 0);
    return gears;
}

static size_t first_cut(Bytes bytes) {
    static GOnce once = G_ONCE_INIT;
    const uint64_t *gears = g_once(&once, make_gears, NULL);
    size_t end = MIN(bytes.size, LARGEST_CHUNK);
    uint64_t rolling = 0;
    for (size_t i = SMALLEST_CHUNK - WINDOW; i < end; i++) {
        rolling = (rolling << 1) + gears[bytes.data[i]];
        if (G_UNLIKELY(rolling >> (64 - CUT_BITS) == 0) && i >= SMALLEST_CHUNK)
            return i;
    }
    return end;
}

/* Falls short only at the end of the file. Negative on an error. */
static ssize_t read_at(int descriptor, uint8_t *buffer, size_t size, uint64_t offset) {
    size_t filled = 0;
    while (filled < size) {
        ssize_t count = pread(descriptor, buffer + filled, size - filled, (off_t)(offset + filled));
        if (count <= 0)
            return count < 0 ? count : (ssize_t)filled;
        filled += (size_t)count;
    }
    return (ssize_t)filled;
}

static GBytes *chunk_encode(Bytes content, ContentHash *id) {
    GBytes *object = object_encode((Object){.kind = OBJECT_CHUNK, .payload = content});
    *id = content_hash(bytes_of(object));
    return object;
}

GArray *chunks_of_file(int descriptor) {
    g_autoptr(GArray) chunks = g_array_new(FALSE, FALSE, sizeof(Chunk));
    g_autofree uint8_t *buffer = g_malloc(BUFFER_SIZE);
    for (uint64_t offset = 0;;) {
        ssize_t filled = read_at(descriptor, buffer, BUFFER_SIZE, offset);
        if (filled < 0)
            return NULL;
        bool last = filled < BUFFER_SIZE;
        Bytes rest = {buffer, (size_t)filled};
        while (rest.size >= (last ? 1 : LARGEST_CHUNK) || chunks->len == 0) {
            Chunk chunk = {.offset = offset, .size = first_cut(rest)};
            g_bytes_unref(chunk_encode((Bytes){rest.data, chunk.size}, &chunk.id));
            g_array_append_val(chunks, chunk);
            rest = (Bytes){rest.data + chunk.size, rest.size - chunk.size};
            offset += chunk.size;
        }
        if (last)
            return g_steal_pointer(&chunks);
    }
}

ContentHash *chunks_ids(const GArray *chunks) {
    ContentHash *ids = g_new(ContentHash, chunks->len);
    for (guint i = 0; i < chunks->len; i++)
        ids[i] = g_array_index(chunks, Chunk, i).id;
    return ids;
}

ContentHash chunks_file_id(const GArray *chunks, GBytes **object) {
    if (object)
        *object = NULL;
    if (chunks->len == 1)
        return g_array_index(chunks, Chunk, 0).id;
    g_autofree ContentHash *parts = chunks_ids(chunks);
    g_autoptr(GBytes) file =
        object_encode((Object){.kind = OBJECT_FILE, .parts = parts, .part_count = chunks->len});
    if (object)
        *object = g_bytes_ref(file);
    return content_hash(bytes_of(file));
}

GBytes *chunk_read(int descriptor, const Chunk *chunk) {
    g_autofree uint8_t *content = g_malloc(chunk->size + 1);
    if (read_at(descriptor, content, chunk->size, chunk->offset) != (ssize_t)chunk->size)
        return NULL;
    ContentHash id;
    g_autoptr(GBytes) object = chunk_encode((Bytes){content, chunk->size}, &id);
    return content_hash_equal(&id, &chunk->id) ? g_steal_pointer(&object) : NULL;
}
