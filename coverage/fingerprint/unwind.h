/* Reads .eh_frame, which says how an exception passes through each function. It is read by its own
 * format, because linkers rewrite it and keep relocations for it that are not always right. */
#pragma once

#include "coverage/fingerprint/image.h"

typedef struct {
    uint64_t start; /* of the code that it describes */
    uint64_t size;
    uint64_t hash;            /* of all that it says but addresses */
    uint64_t personality;     /* the address of that routine or of a pointer to it; or 0 */
    uint64_t exception_table; /* an address, or 0 */
} Frame;

/* An array of Frame. Fails with a lack. */
GArray *unwind_frames(const Image *image, GError **error);
