/* The lz4 fields of the wire protocol, which the store keeps as they came. */
#pragma once

#include "proto/wire.h"
#include "shared/base/bytes.h"

/* Each gives the value for a `bytes` field. */
ProtobufCBinaryData pack_bytes(Bytes plain);
ProtobufCBinaryData pack_message(const void *message);

/* Fails if it is malformed, or unpacks to more than MAX_UNPACKED_SIZE. */
void *unpack_message(const ProtobufCMessageDescriptor *descriptor, Bytes packed, GError **error);
