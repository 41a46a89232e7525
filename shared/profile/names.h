/* LLVM's packed name tables: chunks, stored or compressed with zlib, of names joined by 0x01. */
#pragma once

#include "shared/profile/format.h"

/* The hash by which records and call targets refer to a name. `md5` is scratch space. */
uint64_t name_hash(GChecksum *md5, Bytes name);

/* The name lasts only for the call. */
typedef void NameVisitor(Bytes name, void *context);

/* Visits every name, duplicates too, holding one chunk in memory at a time. */
bool names_each(Bytes packed, NameVisitor *visit, void *context, GError **error);

/* Takes whole chunks off the front, until they come to `size` bytes or there are no more. Damage
 * ends up in what it returns, where names_each finds it. */
Bytes names_take_chunks(Reader *packed, size_t size);

/* A name for people to read: valid UTF-8, with "?" for each control character. */
char *name_text(Bytes name);

/* False if it is empty or holds the separator. */
bool name_can_be_packed(Bytes name);

/* Appends a stored chunk with one name. */
void names_append(GString *packed, Bytes name);

/* Unpacks a zlib stream that claims to hold `size` bytes; the caller frees them. A claim that the
 * stream cannot meet, or of over 1 GiB, is refused before anything is allocated. Returns NULL then,
 * and for a damaged stream. */
uint8_t *inflate_exactly(Bytes stream, uint64_t size);
