#include "proto/message.h"

/* Real messages unpack to under ten times their size; crafted ones can reach eighty. */
enum {
    UNPACK_BUDGET_FACTOR = 24,
    UNPACK_BUDGET_BASE = 1 << 20,
};

void *message_new(const ProtobufCMessageDescriptor *descriptor) {
    void *message = g_malloc(descriptor->sizeof_message);
    protobuf_c_message_init(descriptor, message);
    return message;
}

void message_free(void *message) {
    protobuf_c_message_free_unpacked(message, NULL);
}

GBytes *message_pack(const void *message) {
    size_t size = protobuf_c_message_get_packed_size(message);
    uint8_t *data = g_malloc(size + 1);
    protobuf_c_message_pack(message, data);
    return g_bytes_new_take(data, size);
}

void *message_copy(const void *message) {
    g_autoptr(GBytes) packed = message_pack(message);
    return protobuf_c_message_unpack(((const ProtobufCMessage *)message)->descriptor, NULL,
                                     g_bytes_get_size(packed), g_bytes_get_data(packed, NULL));
}

static void *allocate_within_budget(void *budget_left, size_t size) {
    size_t *budget = budget_left;
    if (size > *budget)
        return NULL;
    *budget -= size;
    return g_malloc(MAX(size, 1));
}

static void release(void *budget_left G_GNUC_UNUSED, void *memory) {
    g_free(memory);
}

void *message_unpack(const ProtobufCMessageDescriptor *descriptor, const void *data, size_t size) {
    size_t budget = UNPACK_BUDGET_BASE + (size * UNPACK_BUDGET_FACTOR);
    ProtobufCAllocator allocator = {allocate_within_budget, release, &budget};
    return protobuf_c_message_unpack(descriptor, &allocator, size, data);
}

ProtobufCBinaryData message_bytes(const void *data, size_t size) {
    return (ProtobufCBinaryData){.len = size, .data = g_memdup2(data, size)};
}

void message_set_text(char **field, const char *text) {
    if (*field != protobuf_c_empty_string)
        g_free(*field);
    *field = g_strdup(text);
}

void *message_grow(void *array, size_t count, size_t element_size) {
    gboolean full = (count & (count - 1)) == 0; /* the capacity is the next power of two */
    return full ? g_realloc_n(array, MAX(2 * count, 1), element_size) : array;
}
