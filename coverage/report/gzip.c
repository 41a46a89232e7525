#include "coverage/report/gzip.h"

#include "shared/base/error.h"
#include "shared/os/files.h"

#define ZLIB_CONST
#include <zlib.h>

enum {
    CHUNK_SIZE = 1 << 16,
    LARGEST_CONTENT = 1 << 30,
    GZIP_WINDOW = MAX_WBITS + 16, /* which is how zlib is asked for gzip's header */
    MEMORY_LEVEL = 8,
};

typedef struct {
    z_stream stream;
    FILE *out;
} Packer;

static void pack(Packer *packer, const char *data, size_t size, int flush) {
    uint8_t chunk[CHUNK_SIZE];
    packer->stream.next_in = (const Bytef *)data;
    packer->stream.avail_in = (uInt)size;
    do {
        packer->stream.next_out = chunk;
        packer->stream.avail_out = sizeof chunk;
        deflate(&packer->stream, flush);
        fwrite(chunk, 1, sizeof chunk - packer->stream.avail_out, packer->out);
    } while (packer->stream.avail_out == 0);
    packer->stream.next_out = NULL;
}

static ssize_t packer_write(void *packer, const char *data, size_t size) {
    for (size_t done = 0; done < size; done += CHUNK_SIZE)
        pack(packer, data + done, MIN(size - done, CHUNK_SIZE), Z_NO_FLUSH);
    return (ssize_t)size;
}

static int packer_close(void *data) {
    g_autofree Packer *packer = data;
    pack(packer, NULL, 0, Z_FINISH);
    return deflateEnd(&packer->stream) == Z_OK ? 0 : EOF;
}

FILE *gzip_stream(FILE *out, GError **error) {
    Packer *packer = g_new0(Packer, 1);
    packer->out = out;
    FILE *stream = NULL;
    if (deflateInit2(&packer->stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW, MEMORY_LEVEL,
                     Z_DEFAULT_STRATEGY) == Z_OK)
        stream = fopencookie(packer, "w",
                             (cookie_io_functions_t){.write = packer_write, .close = packer_close});
    if (!stream) {
        fail_errno(error, "cannot start to compress");
        deflateEnd(&packer->stream);
        g_free(packer);
    }
    return stream;
}

bool is_gzip_file(const char *path) {
    g_autoptr(GBytes) file = is_gzip_name(path) && g_file_test(path, G_FILE_TEST_IS_REGULAR)
                                 ? map_file(path, NULL)
                                 : NULL;
    return file && bytes_of(file).size >= 2 && memcmp(bytes_of(file).data, "\x1f\x8b", 2) == 0;
}

GString *gzip_read(const char *path, GError **error) {
    gzFile file = gzopen(path, "rbe");
    if (!file) {
        fail_errno(error, "cannot read %s", path);
        return NULL;
    }
    g_autoptr(GString) content = g_string_new(NULL);
    char chunk[CHUNK_SIZE];
    int size = 0;
    while (content->len <= LARGEST_CONTENT && (size = gzread(file, chunk, sizeof chunk)) > 0)
        g_string_append_len(content, chunk, size);
    if (gzclose(file) == Z_OK && size == 0)
        return g_steal_pointer(&content);
    fail(error, ERROR_INVALID, "%s %s", path,
         size > 0 ? "unpacks to more than 1 GiB" : "is damaged or cut short");
    return NULL;
}

bool inflate_start(Bytes stream, uint8_t *start, size_t size) {
    z_stream state = {.next_in = stream.data,
                      .avail_in = (uInt)MIN(stream.size, G_MAXUINT),
                      .next_out = start,
                      .avail_out = (uInt)size};
    bool sound = inflateInit(&state) == Z_OK && inflate(&state, Z_SYNC_FLUSH) >= Z_OK;
    inflateEnd(&state);
    return sound && state.avail_out == 0;
}
