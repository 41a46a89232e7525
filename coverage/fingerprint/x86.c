#include "coverage/fingerprint/x86.h"

#include "shared/base/reader.h"

enum {
    LONGEST_INSTRUCTION = 15
};

/* What follows each opcode, sixteen opcodes to a row:
 *   .  nothing                         m  a ModRM byte and what it asks for
 *   b  an immediate byte               B  ModRM, then an immediate byte
 *   z  an immediate of 2 or 4 bytes    Z  ModRM, then such an immediate
 *   w  an immediate of 2 bytes         e  immediates of 3 bytes
 *   v  an immediate of 2, 4 or 8       a  an address of 4 or 8 bytes
 *   j  a distance of one byte          J  a distance of 4 bytes
 *   t  as B for `test`, otherwise m    T  as Z for `test`, otherwise m
 *   p  it is a prefix                  r  it is a REX prefix
 *   x  more of the opcode              ?  it is not valid, or not known here */
static const char first_map[] = "mmmmbz??mmmmbz?x"
                                "mmmmbz??mmmmbz??"
                                "mmmmbzp?mmmmbzp?"
                                "mmmmbzp?mmmmbzp?"
                                "rrrrrrrrrrrrrrrr"
                                "................"
                                "??xmppppzZbB...."
                                "jjjjjjjjjjjjjjjj"
                                "BZ?Bmmmmmmmmmmmm"
                                "..........?....."
                                "aaaa....bz......"
                                "bbbbbbbbvvvvvvvv"
                                "BBw.xxBZe.w..b?."
                                "mmmm???.mmmmmmmm"
                                "jjjjbbbbJJ?j...."
                                "p.pp..tT......mm";

/* After the byte 0F. */
static const char second_map[] = "mmmm?.....?.?m.?"
                                 "mmmmmmmmmmmmmmmm"
                                 "????????mmmmmmmm"
                                 "......?.x?x?????"
                                 "mmmmmmmmmmmmmmmm"
                                 "mmmmmmmmmmmmmmmm"
                                 "mmmmmmmmmmmmmmmm"
                                 "BBBBmmm.????mmmm"
                                 "JJJJJJJJJJJJJJJJ"
                                 "mmmmmmmmmmmmmmmm"
                                 "...mBm??...mBmmm"
                                 "mmmmmmmmmmBmmmmm"
                                 "mmBmBBBm........"
                                 "mmmmmmmmmmmmmmmm"
                                 "mmmmmmmmmmmmmmmm"
                                 "mmmmmmmmmmmmmmmm";

G_STATIC_ASSERT(sizeof first_map == 257 && sizeof second_map == 257);

/* For the VEX and EVEX encodings, which give the opcode's map as a number. */
static char vector_shape(unsigned map, uint8_t opcode) {
    switch (map) {
    case 1:
        if (opcode == 0x77)
            return '.';
        return second_map[opcode] == 'B' ? 'B' : 'm';
    case 2:
    case 5:
    case 6:
        return 'm';
    case 3:
        return 'B';
    default:
        return '?';
    }
}

/* Reads the rest of an opcode that starts with `first`. */
static char long_shape(Reader *reader, uint8_t first, X86Instruction *instruction) {
    uint8_t second = reader_u8(reader);
    switch (first) {
    case 0xc5:
        return vector_shape(1, reader_u8(reader));
    case 0xc4:
        reader_u8(reader);
        return vector_shape(second & 0x1f, reader_u8(reader));
    case 0x62:
        reader_u16(reader);
        return vector_shape(second & 7, reader_u8(reader));
    default:
        instruction->is_padding = second == 0x1f;
        instruction->may_be_last = second == 0x0b || second == 0xb9; /* ud2 and ud1 */
        if (second_map[second] != 'x')
            return second_map[second];
        reader_u8(reader);
        return second == 0x38 ? 'm' : 'B';
    }
}

static void take_operand(Reader *reader, X86Instruction *instruction, X86Operand operand,
                         uint8_t size) {
    instruction->operand = operand;
    instruction->operand_offset = (uint8_t)reader->offset;
    instruction->operand_size = size;
    reader_take(reader, size);
}

/* Returns the middle three bits, which for some opcodes choose the operation. */
static inline unsigned read_modrm(Reader *reader, X86Instruction *instruction) {
    uint8_t modrm = reader_u8(reader);
    unsigned mode = modrm >> 6;
    uint8_t sib = mode != 3 && (modrm & 7) == 4 ? reader_u8(reader) : 0;
    if (mode == 0 && (modrm & 7) == 5)
        take_operand(reader, instruction, OPERAND_RELATIVE, 4);
    else if (mode == 0 && (sib & 7) == 5)
        take_operand(reader, instruction, sib == 0x25 ? OPERAND_ABSOLUTE : OPERAND_INDEXED, 4);
    else if (mode == 2)
        take_operand(reader, instruction, OPERAND_INDEXED, 4);
    else if (mode == 1)
        reader_u8(reader);
    return (modrm >> 3) & 7;
}

static void note_purpose(X86Instruction *instruction, uint8_t opcode, unsigned operation) {
    switch (opcode) {
    case 0x8d:
        instruction->takes_address = true;
        break;
    case 0x90:
        instruction->is_padding = true;
        break;
    case 0x8f: /* with any other operation, it starts AMD's XOP encoding */
        if (operation != 0)
            instruction->size = 0;
        break;
    case 0xff:
        instruction->transfers = operation >= 2 && operation <= 5;
        instruction->may_be_last = instruction->transfers;
        break;
    case 0xc2:
    case 0xc3:
    case 0xcc:
    case 0xe8:
    case 0xe9:
    case 0xeb:
    case 0xf4:
        instruction->may_be_last = true;
        break;
    default:
        break;
    }
}

X86Instruction x86_decode(Bytes code) {
    Reader reader = reader_of((Bytes){code.data, MIN(code.size, LONGEST_INSTRUCTION)});
    bool short_operands = false;
    bool short_addresses = false;
    bool wide = false;
    uint8_t opcode = reader_u8(&reader);
    for (; first_map[opcode] == 'p' || first_map[opcode] == 'r'; opcode = reader_u8(&reader)) {
        short_operands |= opcode == 0x66;
        short_addresses |= opcode == 0x67;
        wide = (opcode & 0xf8) == 0x48;
    }
    X86Instruction instruction = {0};
    char shape = first_map[opcode];
    if (shape == 'x')
        shape = long_shape(&reader, opcode, &instruction);
    size_t full = short_operands && !wide ? 2 : 4;
    size_t immediate = 0;
    unsigned operation = 0;
    switch (shape) {
    case '.':
        break;
    case 'm':
    case 'B':
    case 'Z':
    case 't':
    case 'T':
        operation = read_modrm(&reader, &instruction);
        if (shape == 'B' || (shape == 't' && operation < 2))
            immediate = 1;
        else if (shape == 'Z' || (shape == 'T' && operation < 2))
            immediate = full;
        break;
    case 'b':
        immediate = 1;
        break;
    case 'w':
        immediate = 2;
        break;
    case 'e':
        immediate = 3;
        break;
    case 'z':
        immediate = full;
        break;
    case 'v':
        immediate = wide ? 8 : full;
        break;
    case 'a':
        immediate = short_addresses ? 4 : 8;
        break;
    case 'j':
    case 'J':
        take_operand(&reader, &instruction, OPERAND_BRANCH, shape == 'j' ? 1 : 4);
        instruction.transfers = true;
        break;
    default:
        return (X86Instruction){0};
    }
    reader_take(&reader, immediate);
    instruction.size = reader.failed ? 0 : (uint8_t)reader.offset;
    note_purpose(&instruction, opcode, operation);
    return instruction;
}
