#include "shared/tree/object.h"

#include "shared/base/compress.h"
#include "shared/base/writer.h"

GBytes *object_encode(Object object) {
    Bytes parts = ids_bytes(object.parts, object.part_count);
    GString *out = g_string_sized_new(1 + ULEB_MAX_SIZE + parts.size + object.payload.size);
    write_number(out, object.kind, 1);
    write_uleb(out, object.part_count);
    write_bytes(out, parts);
    write_bytes(out, object.payload);
    return g_string_free_to_bytes(out);
}

bool object_parse(Bytes bytes, Object *object) {
    Reader reader = reader_of(bytes);
    object->kind = (ObjectKind)reader_u8(&reader);
    Bytes parts = reader_take_array(&reader, reader_uleb(&reader), sizeof(ContentHash));
    ids_parse(parts, &object->parts, &object->part_count);
    object->payload = reader_take(&reader, reader_left(&reader));
    if (reader.failed)
        return false;
    if (object->kind == OBJECT_CHUNK)
        return object->part_count == 0;
    if (object->kind == OBJECT_FILE)
        return object->part_count > 0 && object->payload.size == 0;
    return object->kind == OBJECT_FOLDER;
}

GBytes *object_unpack(Bytes packed, const ContentHash *id) {
    g_autoptr(GBytes) plain = decompress_bytes(packed, MAX_OBJECT_SIZE, NULL);
    if (!plain)
        return NULL;
    ContentHash actual = content_hash(bytes_of(plain));
    return content_hash_equal(&actual, id) ? g_steal_pointer(&plain) : NULL;
}

bool ids_parse(Bytes bytes, const ContentHash **ids, size_t *count) {
    *ids = (const ContentHash *)bytes.data;
    *count = bytes.size / sizeof(ContentHash);
    return bytes.size % sizeof(ContentHash) == 0;
}

GArray *id_array_new(void) {
    return g_array_new(FALSE, FALSE, sizeof(ContentHash));
}

GHashTable *id_table_new(GDestroyNotify free_value) {
    return g_hash_table_new_full(content_hash_bucket, content_hash_equal, g_free, free_value);
}

ContentHash *id_copy(const ContentHash *id) {
    return g_memdup2(id, sizeof *id);
}

HashText root_entry_name(const char *path) {
    ContentHash hash = content_hash(bytes_of_text(path));
    return content_hash_text(&hash);
}
