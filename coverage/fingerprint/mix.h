/* The 64-bit hashes that fingerprints are made of. Where order must not matter, hashes are added.
 */
#pragma once

#include "shared/base/bytes.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

/* Depends on both numbers, and on their order. */
static inline uint64_t mix(uint64_t first, uint64_t second) {
    const uint64_t both[] = {GUINT64_TO_LE(first), GUINT64_TO_LE(second)};
    return XXH3_64bits(both, sizeof both);
}

static inline uint64_t mix3(uint64_t first, uint64_t second, uint64_t third) {
    return mix(mix(first, second), third);
}

uint64_t hash_bytes(Bytes bytes);

static inline uint64_t hash_text(const char *text) {
    return hash_bytes(bytes_of_text(text));
}

/* Without the zeros at its end, which may be padding whose length depends on what follows. */
Bytes without_padding(Bytes bytes);
