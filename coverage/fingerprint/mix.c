#include "coverage/fingerprint/mix.h"

uint64_t hash_bytes(Bytes bytes) {
    return XXH3_64bits(bytes.size ? bytes.data : (const uint8_t *)"", bytes.size);
}

Bytes without_padding(Bytes bytes) {
    while (bytes.size > 0 && bytes.data[bytes.size - 1] == 0)
        bytes.size--;
    return bytes;
}
