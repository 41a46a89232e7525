/* A module's fingerprints as bytes, which serve both for looking up and for the cache. All numbers
 * have 8 bytes and are little-endian:
 *
 *   the common part; the number of entries
 *   the entries, by rising name hash and function hash: those two, then `code` and `data`
 *   the lack, which may be empty, and a NUL */
#pragma once

#include "coverage/fingerprint/fingerprints.h"
#include "shared/base/bytes.h"

/* Raise it with any change to what is hashed, or to this layout. It is part of every common part,
 * so fingerprints of two versions never agree. */
enum {
    FINGERPRINT_VERSION = 3
};

typedef struct {
    uint64_t common;
    Bytes entries;
    const char *lack; /* NULL if there is none */
} Table;

GBytes *table_of_file(Bytes file);

/* The lack that table_of_file would give, or NULL. The caller frees it. */
char *table_lack_of_file(Bytes file);

/* The table borrows the bytes. Returns false if they are malformed. */
bool table_read(Table *table, Bytes bytes);

Fingerprint table_find(const Table *table, uint64_t name_hash, uint64_t function_hash);
