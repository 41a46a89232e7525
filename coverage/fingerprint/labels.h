/* Everything that tells where a function or an object starts and ends. */
#pragma once

#include "coverage/fingerprint/records.h"
#include "coverage/fingerprint/symbols.h"
#include "coverage/fingerprint/unwind.h"

typedef enum {
    LABEL_SYMBOL,  /* a function or a variable */
    LABEL_UNNAMED, /* a constant whose name the compiler made up, and numbers anew in each build */
    LABEL_MERGED,  /* such a constant that relocations name, as they do if it may be merged */
    LABEL_INPUT,   /* on AArch64, the start of an object file's section */
    LABEL_START,   /* the start of an exception table */
    LABEL_FRAME,   /* the code that a Frame describes */
    LABEL_RECORD,  /* a Record, its counters or its bitmap */
    LABEL_JUMP_TABLE, /* addresses within one function */
    LABEL_DESCRIPTOR, /* where rustc says that a panic is, or a pointer to the type of a `catch` */
} LabelKind;

typedef struct {
    uint64_t start;
    uint64_t size;  /* 0 if only the start is known */
    uint32_t index; /* of its symbol, Frame or Record */
    uint16_t section;
    uint8_t kind;
} Label;

/* An array of Label, by section and then by start. Each lies within a section whose role is
 * ROLE_CODE or later. */
GArray *labels_find(const Image *image, const Symbols *symbols, const GArray *frames,
                    const GArray *records);

/* Where an entry of the jump table that starts at `table` leads. */
uint64_t jump_table_target(const Image *image, uint64_t table, Relocation entry);
