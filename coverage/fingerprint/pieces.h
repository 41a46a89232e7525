/* A module, cut into the functions and objects that it was linked from. Every byte of its code and
 * data is in exactly one piece. Labels that overlap make one piece, and so do the bytes between two
 * labels: an unnamed constant has no size, so it must be taken together with its neighbours. */
#pragma once

#include "coverage/fingerprint/labels.h"

typedef enum {
    PIECE_CODE,
    PIECE_OBJECT,  /* data with a symbol */
    PIECE_CLASS,   /* a vtable, or a class's type information */
    PIECE_UNNAMED, /* any number of constants without symbols */
    PIECE_FILLER,  /* the same, but they are only padding or strings */
    PIECE_MERGED,  /* constants that the linker may share between object files */
    PIECE_JUMP_TABLE,
    PIECE_DESCRIPTOR,
    PIECE_EXCEPTIONS,
    PIECE_PROFILE,
    PIECE_SECTION, /* it has no bytes, and stands for all the objects of its section */
} PieceKind;

typedef struct {
    uint64_t start;
    uint64_t size;
    /* A hash that tells it from all other pieces, and stays the same from build to build. It is 0
     * for unnamed code and constants, whose contents are all that matters. */
    uint64_t name;
    uint32_t first_label;
    uint32_t label_count;
    uint32_t unit; /* as in Symbols */
    uint16_t section;
    uint8_t kind;
} Piece;

/* A section's pieces, and an index that leads from an address to nearly the right one. */
typedef struct {
    uint32_t first;
    uint32_t count; /* the section's PIECE_SECTION follows these */
    unsigned shift;
    uint32_t *index;
} SectionPieces;

typedef struct {
    Image image;
    Symbols symbols;
    GArray *frames;
    GArray *records;
    GArray *labels;
    Piece *all; /* by section, then by address */
    uint32_t count;
    SectionPieces *sections;
} Pieces;

/* Borrows the file. Fails with a lack. */
Pieces *pieces_of_file(Bytes file, GError **error);
void pieces_free(Pieces *pieces); /* accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pieces, pieces_free)

/* NULL if the section is NULL, has no pieces or does not hold the address. */
const Piece *pieces_find(const Pieces *pieces, const Section *section, uint64_t address);

static inline const SectionPieces *pieces_of_section(const Pieces *pieces, const Section *section) {
    return &pieces->sections[section - pieces->image.sections];
}

static inline const Section *piece_section(const Pieces *pieces, const Piece *piece) {
    return &pieces->image.sections[piece->section];
}

static inline const Label *piece_label(const Pieces *pieces, const Piece *piece, uint32_t index) {
    return &g_array_index(pieces->labels, Label, piece->first_label + index);
}

static inline uint64_t piece_end(const Piece *piece) {
    return piece->start + piece->size;
}

static inline Bytes piece_bytes(const Pieces *pieces, const Piece *piece) {
    return section_bytes(piece_section(pieces, piece), piece->start, piece->size);
}

/* Its first symbol's name, or else its section's. */
const char *piece_title(const Pieces *pieces, const Piece *piece);

/* Whether a string in a program is likely to have this byte. */
static inline bool is_text(uint8_t byte) {
    return byte >= ' ' || (byte >= '\a' && byte <= '\r') || byte == '\033';
}
