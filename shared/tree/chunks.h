/* Cutting a file into chunks of about 12 kB. The cuts depend on the bytes just before them, so an
 * insertion changes the chunks around it and no others. Files are read, not mapped, since a build
 * may cut one short meanwhile. */
#pragma once

#include "shared/tree/object.h"

typedef struct {
    ContentHash id;
    uint64_t offset;
    size_t size;
} Chunk;

/* An array of one or more Chunk; or NULL, with errno set. */
GArray *chunks_of_file(int descriptor);

ContentHash *chunks_ids(const GArray *chunks); /* side by side */

/* The id of the file that has these chunks. `object` may be NULL; it gets the file's object, or
 * NULL if the only chunk stands for the file. */
ContentHash chunks_file_id(const GArray *chunks, GBytes **object);

/* The chunk's object, or NULL if the file no longer holds it. */
GBytes *chunk_read(int descriptor, const Chunk *chunk);
