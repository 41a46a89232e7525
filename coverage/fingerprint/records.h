/* A module's profile records, with the addresses that its code knows them by. */
#pragma once

#include "coverage/fingerprint/image.h"

typedef struct {
    uint64_t name_hash;
    uint64_t function_hash;
    uint64_t layout;  /* a hash of its key, and of how many counters, bits and sites it has */
    uint64_t address; /* 0 if the record is not loaded */
    uint64_t size;
    uint64_t counters;
    uint64_t counters_size;
    uint64_t bitmap;
    uint64_t bitmap_size;
} Record;

/* An array of Record. Fails with a lack, also if the counters of this kind of profile cannot tell
 * that a function was entered. */
GArray *records_read(const Image *image, uint64_t version_word, GError **error);
