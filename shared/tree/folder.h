/* A folder as an object. Its payload lists the entries in the byte order of their names; each file
 * and subfolder has the next of the object's parts for its content. */
#pragma once

#include "shared/tree/object.h"

typedef enum {
    ENTRY_FILE = 1,
    ENTRY_FOLDER = 2,
    ENTRY_LINK = 3,
} EntryKind;

typedef struct {
    EntryKind kind;
    const char *name;
    unsigned mode;       /* the nine permission bits; a link has none */
    ContentHash id;      /* of a file or a folder */
    uint64_t size;       /* of a file */
    int64_t modified_ns; /* of a file: precompiled headers and make go by it */
    const char *target;  /* of a link */
} FolderEntry;

/* The entries must be in order. */
GBytes *folder_encode(const FolderEntry *entries, size_t count);

/* An array of FolderEntry that borrows from `bytes`, or NULL if they are malformed. No name
 * repeats, holds a slash, or is empty, "." or "..": none can lead out of its folder. */
GArray *folder_parse(Bytes bytes);

/* In an array of entries that are in order. NULL if none has that name. */
const FolderEntry *folder_find(const GArray *entries, const char *name);

int folder_entry_compare(const void *a, const void *b);
