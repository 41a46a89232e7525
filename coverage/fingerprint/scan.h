/* The making of one Node. A piece's bytes are copied, the addresses in the copy are blanked, and a
 * note is added for each reference. The hash of all that does not depend on where anything lies. */
#pragma once

#include "coverage/fingerprint/graph.h"

typedef struct {
    const Pieces *pieces;
    const Linkage *linkage;
    const Piece *piece;
    const Section *section;
    Node *node;
    size_t first_relocation;
    uint32_t unit;  /* the piece's object file, as in Symbols */
    GString *bytes; /* the copy */
    GString *notes;
    GArray *edges;             /* this node's are added at the end */
    GPtrArray *first_counters; /* the Pieces of counters whose start this piece refers to */
} Scan;

/* What an instruction or a pointer does with an address, which says how sure its target is. */
typedef enum {
    USE_TRANSFER, /* it calls or jumps there */
    USE_ACCESS,   /* it loads or stores there */
    USE_POINTER,  /* it takes an address within an object, or just past its end */
    USE_BASE,     /* the same, but the compiler may have added an offset that leads outside */
    USE_INDEXED,  /* it adds a register, so the address may be anywhere */
} Use;

typedef struct {
    uint64_t place;
    Use use;
    bool may_be_merged;  /* the assembler would not have named a merged constant's symbol for it */
    uint8_t access_size; /* 0 if it is not known */
    uint8_t skew; /* for a distance in x86-64 code, from its place to the end of the instruction */
} Reference;

/* For a relocation that names a symbol. `offset` is from the symbol to the target. */
void refer_to_symbol(Scan *scan, Reference reference, uint32_t index, uint64_t offset);

/* For a reference that is known only by its target's address. It was meant for something in
 * `section`, which may be NULL if there is none. */
void refer_to_address(Scan *scan, Reference reference, const Section *section, uint64_t address);

/* For a relocation of any kind, where nothing but the relocation says what it is for. */
void refer_by_relocation(Scan *scan, Relocation relocation, Use use);

/* Gives a PIECE_SECTION its edges. */
void refer_to_all_objects(Scan *scan);

void scan_note(Scan *scan, uint64_t number);

/* Blanks bytes of the copy. The piece is unclear if they are not all within it. */
void scan_blank(Scan *scan, uint64_t place, size_t width);

/* Each finds all references in a piece of code. */
void scan_x86(Scan *scan);
void scan_aarch64(Scan *scan);

/* For code that may run on into the next piece, as assembly code does. */
void scan_fall_through(Scan *scan);
