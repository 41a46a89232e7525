/* A shipped tree is a graph of objects, each named by the hash of its bytes. So one id stands for a
 * whole folder, and an unchanged folder costs 16 bytes however much it holds.
 *
 * An object is its kind (u8), a count (ULEB128), the ids of that many parts, and a payload. */
#pragma once

#include "shared/base/hash.h"

enum {
    TREE_FORMAT = 1,
    MAX_OBJECT_SIZE = 64 << 20, /* a file of about 50 GB, or a folder of a million names */
    MAX_TREE_DEPTH = 200,
    MAX_TREE_ENTRIES = 10 * 1000 * 1000,
    MAX_IDS_IN_REQUEST = 1 << 15,
};

typedef enum {
    OBJECT_CHUNK = 1,  /* the payload is some of a file, or all of a small one */
    OBJECT_FILE = 2,   /* the parts are its chunks */
    OBJECT_FOLDER = 3, /* see folder.h */
} ObjectKind;

/* Borrows the bytes that it was parsed from. */
typedef struct {
    ObjectKind kind;
    const ContentHash *parts;
    size_t part_count;
    Bytes payload;
} Object;

GBytes *object_encode(Object object);
bool object_parse(Bytes bytes, Object *object); /* false if they are malformed */

/* Decompresses an object and checks that it is the one with this id. NULL otherwise. */
GBytes *object_unpack(Bytes packed, const ContentHash *id);

/* Ids side by side, as in a message. Returns false if the size is no multiple of theirs. */
bool ids_parse(Bytes bytes, const ContentHash **ids, size_t *count);

static inline Bytes ids_bytes(const ContentHash *ids, size_t count) {
    return (Bytes){(const uint8_t *)ids, count * sizeof *ids};
}

GArray *id_array_new(void);

/* A table from ids, which it copies with id_copy, to values that it frees with `free_value`. */
GHashTable *id_table_new(GDestroyNotify free_value);
ContentHash *id_copy(const ContentHash *id);

/* A shipment's top folder holds one entry for each of its roots, under this name. */
HashText root_entry_name(const char *path);
