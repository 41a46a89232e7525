/* Messages on a blocking stream socket, each preceded by its size as a native u32. */
#pragma once

#include "proto/executor.pb-c.h"
#include "proto/message.h"

#include <stdbool.h>

MESSAGE_AUTOPTR(Order)
MESSAGE_AUTOPTR(Report)

/* Returns false if the peer has gone. Senders on one socket must take turns. */
bool channel_send(int socket, const void *message);

/* Returns NULL if the peer has gone. */
void *channel_receive(int socket, const ProtobufCMessageDescriptor *descriptor);

/* The same for a list of strings, each ended by a NUL: the language of runners. */
bool channel_send_words(int socket, const char *const *words);
GStrv channel_receive_words(int socket);
