/* What one pass over the symbols, and one over the relocations, find out before a file is cut into
 * pieces. */
#pragma once

#include "coverage/fingerprint/image.h"

typedef enum {
    SYMBOL_IS_SECTION = 1 << 0,
    SYMBOL_IS_NAMED = 1 << 1,        /* some relocation names it */
    SYMBOL_IS_BOUND = 1 << 2,        /* it marks an end of a section, like _end, and is no object */
    SYMBOL_DISCARDS_COUNTS = 1 << 3, /* it resets the counters, or writes them for the last time */
} SymbolFlag;

/* How an address of constant data is referred to by relocations that name only its section. */
typedef enum {
    MARK_FROM_CODE = 1 << 0,
    MARK_ABSOLUTE = 1 << 1, /* in a way that a merged string can be */
} Mark;

typedef struct {
    uint8_t *flags; /* for each symbol */
    /* For each symbol that is private to an object file, the index of that file's symbol. It is 0
     * for other symbols, and where the file is not certain. */
    uint32_t *units;
    uint8_t **marks; /* for each section, NULL or two bits for each of its bytes */
    uint32_t section_count;
    uint64_t
        runtime_start; /* of the profile runtime's code; both are 0 if it is not in one place */
    uint64_t runtime_end;
    uint64_t version_word; /* of the raw profiles that the file writes, or 0 */
} Symbols;

void symbols_read(Symbols *symbols, const Image *image);
void symbols_clear(Symbols *symbols);

/* The Marks of an address. */
unsigned symbols_marks(const Symbols *symbols, const Image *image, const Section *section,
                       uint64_t address);

/* The address that a relocation of FORM_ABSOLUTE against a section gives. Not every linker corrects
 * the addend when it merges strings, so what it wrote in the place comes first. */
uint64_t absolute_target(const Image *image, const Section *section, Relocation relocation);

/* A name without what the linker or link-time optimisation added to its end. */
Bytes plain_name(const char *name);

/* Whether a symbol of this name has SYMBOL_IS_BOUND. */
bool is_section_bound(const char *name);
