#include "worker/executor/channel.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>

static bool send_all(int socket, const uint8_t *data, size_t size) {
    for (size_t done = 0; done < size;) {
        ssize_t sent = send(socket, data + done, size - done, MSG_NOSIGNAL);
        if (sent < 0 && errno != EINTR)
            return false;
        done += (size_t)MAX(sent, 0);
    }
    return true;
}

static bool receive_all(int socket, uint8_t *data, size_t size) {
    for (size_t done = 0; done < size;) {
        ssize_t received = recv(socket, data + done, size - done, 0);
        if (received == 0 || (received < 0 && errno != EINTR))
            return false;
        done += (size_t)MAX(received, 0);
    }
    return true;
}

bool channel_send(int socket, const void *message) {
    uint32_t size = (uint32_t)protobuf_c_message_get_packed_size(message);
    g_autofree uint32_t *frame = g_malloc(sizeof size + size);
    frame[0] = size;
    protobuf_c_message_pack(message, (uint8_t *)&frame[1]);
    return send_all(socket, (uint8_t *)frame, sizeof size + size);
}

static char *receive_frame(int socket, uint32_t *size) {
    if (!receive_all(socket, (uint8_t *)size, sizeof *size))
        return NULL;
    g_autofree char *frame = g_malloc((size_t)*size + 1);
    frame[*size] = '\0';
    return receive_all(socket, (uint8_t *)frame, *size) ? g_steal_pointer(&frame) : NULL;
}

void *channel_receive(int socket, const ProtobufCMessageDescriptor *descriptor) {
    uint32_t size;
    g_autofree char *packed = receive_frame(socket, &size);
    return packed ? message_unpack(descriptor, packed, size) : NULL;
}

bool channel_send_words(int socket, const char *const *words) {
    uint32_t size = 0;
    g_autoptr(GString) frame = g_string_new_len((const char *)&size, sizeof size);
    for (; *words; words++)
        g_string_append_len(frame, *words, (gssize)strlen(*words) + 1);
    size = (uint32_t)(frame->len - sizeof size);
    memcpy(frame->str, &size, sizeof size);
    return send_all(socket, (uint8_t *)frame->str, frame->len);
}

GStrv channel_receive_words(int socket) {
    uint32_t size;
    g_autofree char *frame = receive_frame(socket, &size);
    if (!frame)
        return NULL;
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    for (const char *word = frame; word < frame + size; word += strlen(word) + 1)
        g_strv_builder_add(words, word);
    return g_strv_builder_end(words);
}
