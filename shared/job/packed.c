#include "shared/job/packed.h"

#include "shared/base/compress.h"
#include "shared/base/error.h"

ProtobufCBinaryData pack_bytes(Bytes plain) {
    ProtobufCBinaryData field;
    field.data = g_bytes_unref_to_data(compress_bytes(plain), &field.len);
    return field;
}

ProtobufCBinaryData pack_message(const void *message) {
    g_autoptr(GBytes) plain = message_pack(message);
    return pack_bytes(bytes_of(plain));
}

void *unpack_message(const ProtobufCMessageDescriptor *descriptor, Bytes packed, GError **error) {
    g_autoptr(GBytes) plain = decompress_bytes(packed, MAX_UNPACKED_SIZE, error);
    if (!plain)
        return NULL;
    void *message = message_unpack(descriptor, bytes_of(plain).data, bytes_of(plain).size);
    if (!message)
        fail(error, ERROR_FAILED, "a %s message is malformed", descriptor->name);
    return message;
}
