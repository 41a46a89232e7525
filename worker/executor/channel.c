#include "worker/executor/channel.h"

#include <errno.h>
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

void *channel_receive(int socket, const ProtobufCMessageDescriptor *descriptor) {
    uint32_t size;
    if (!receive_all(socket, (uint8_t *)&size, sizeof size))
        return NULL;
    g_autofree uint8_t *packed = g_malloc((size_t)size + 1);
    return receive_all(socket, packed, size) ? message_unpack(descriptor, packed, size) : NULL;
}
