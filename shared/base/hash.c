#include "shared/base/hash.h"

#include <stdio.h>
#include <string.h>
#include <xxhash.h>

ContentHash content_hash(Bytes content) {
    XXH128_canonical_t canonical;
    XXH128_canonicalFromHash(&canonical, XXH3_128bits(content.data, content.size));
    ContentHash hash;
    memcpy(hash.bytes, canonical.digest, sizeof hash.bytes);
    return hash;
}

HashText content_hash_text(const ContentHash *hash) {
    HashText hex;
    for (size_t i = 0; i < sizeof hash->bytes; i++)
        snprintf(&hex.text[2 * i], 3, "%02x", hash->bytes[i]);
    return hex;
}

bool content_hash_from_bytes(Bytes bytes, ContentHash *hash) {
    if (bytes.size != sizeof hash->bytes)
        return false;
    memcpy(hash->bytes, bytes.data, bytes.size);
    return true;
}

guint content_hash_bucket(gconstpointer hash) {
    guint bucket;
    memcpy(&bucket, hash, sizeof bucket);
    return bucket;
}

gboolean content_hash_equal(gconstpointer a, gconstpointer b) {
    return memcmp(a, b, sizeof(ContentHash)) == 0;
}
