/* Finds the length and the address operand of an x86-64 instruction. That shows the references
 * which the assembler resolved by itself, and where an instruction's distances are measured from.
 */
#pragma once

#include "shared/base/bytes.h"

typedef enum {
    OPERAND_NONE,
    OPERAND_BRANCH,   /* a distance from the instruction's end to the code that it goes to */
    OPERAND_RELATIVE, /* a distance from the instruction's end to memory */
    OPERAND_ABSOLUTE, /* an address of 32 bits */
    OPERAND_INDEXED,  /* 32 bits to which a register is added */
} X86Operand;

typedef struct {
    uint8_t size; /* 0 if the bytes are no known instruction, or end within one */
    uint8_t operand_offset;
    uint8_t operand_size;
    X86Operand operand;
    bool takes_address; /* it is `lea`, which does not touch the memory */
    bool transfers;     /* it calls or jumps */
    bool may_be_last;   /* it does not go on to the next instruction, or it is a call */
    bool is_padding;
} X86Instruction;

X86Instruction x86_decode(Bytes code);
