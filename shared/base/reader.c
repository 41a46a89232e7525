#include "shared/base/reader.h"

Bytes reader_take_array(Reader *reader, uint64_t count, size_t item_size) {
    guint64 size;
    return reader_take(reader, g_uint64_checked_mul(&size, count, item_size) ? size : UINT64_MAX);
}

void reader_seek(Reader *reader, uint64_t offset) {
    if (reader->failed || offset > reader->bytes.size)
        reader_fail(reader);
    else
        reader->offset = offset;
}

void reader_align(Reader *reader) {
    reader_take(reader, -reader->offset % sizeof(uint64_t));
}

void reader_skip_zeros(Reader *reader) {
    while (reader_left(reader) > 0 && reader->bytes.data[reader->offset] == 0)
        reader->offset++;
}

const char *reader_string(Reader *reader) {
    size_t left = reader_left(reader);
    size_t length = left ? strnlen((const char *)reader->bytes.data + reader->offset, left) : 0;
    Bytes taken = reader_take(reader, length + 1);
    return taken.data ? (const char *)taken.data : "";
}
