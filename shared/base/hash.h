#pragma once

#include "shared/base/bytes.h"

/* A 128-bit xxHash, in its canonical byte order. It guards against accidents, not attackers. */
typedef struct {
    uint8_t bytes[16];
} ContentHash;

typedef struct {
    char text[(2 * sizeof(ContentHash)) + 1];
} HashText;

ContentHash content_hash(Bytes content);
HashText content_hash_text(const ContentHash *hash);

/* Takes a hash from outside bytes. Returns false if they have another size. */
bool content_hash_from_bytes(Bytes bytes, ContentHash *hash);

/* For a GHashTable whose keys are ContentHash pointers. */
guint content_hash_bucket(gconstpointer hash);
gboolean content_hash_equal(gconstpointer a, gconstpointer b);
