/* lz4 for the wire and for storage: the plain size as a little-endian u32, then one block. */
#pragma once

#include "shared/base/bytes.h"

GBytes *compress_bytes(Bytes plain); /* aborts unless it is under 2 GB */

/* Refuses, before it allocates, anything that claims to hold more than `limit` bytes. */
GBytes *decompress_bytes(Bytes packed, size_t limit, GError **error);
