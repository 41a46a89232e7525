/* The linker may replace an instruction that has a relocation, so what is blanked depends on the
 * instruction that is there, and not on the relocation. */
#include "coverage/fingerprint/scan.h"

typedef struct {
    uint32_t mask;
    uint32_t value;
    uint32_t operand; /* the bits that hold an address, or a part of one */
    bool is_distance; /* they count instructions from this one */
    Use use;
} Shape;

enum {
    INSTRUCTION_SIZE = 4
};

#define NOP UINT32_C(0xd503201f)

static const Shape shapes[] = {
    {0x7c000000, 0x14000000, 0x03ffffff, true, USE_TRANSFER}, /* b, bl */
    {0xff000000, 0x54000000, 0x00ffffe0, true, USE_TRANSFER}, /* b.cond */
    {0x7e000000, 0x34000000, 0x00ffffe0, true, USE_TRANSFER}, /* cbz, cbnz */
    {0x7e000000, 0x36000000, 0x0007ffe0, true, USE_TRANSFER}, /* tbz, tbnz */
    {0x3b000000, 0x18000000, 0x00ffffe0, true, USE_ACCESS},   /* ldr of a literal */
    {0x9f000000, 0x10000000, 0x60ffffe0, false, USE_POINTER}, /* adr */
    {0x9f000000, 0x90000000, 0x60ffffe0, false, USE_POINTER}, /* adrp */
    {0x1f000000, 0x11000000, 0x003ffc00, false, USE_POINTER}, /* add */
    {0x3b000000, 0x39000000, 0x003ffc00, false, USE_ACCESS},  /* ldr, str */
    {0x1f800000, 0x12800000, 0x001fffe0, false, USE_POINTER}, /* movz, movk, movn */
    {0, 0, 0, false, USE_POINTER},
};

static const Shape *shape_of(uint32_t word) {
    const Shape *shape = shapes;
    while ((word & shape->mask) != shape->value)
        shape++;
    return shape;
}

static bool is_adr(uint32_t word) {
    return (word & 0x9f000000) == 0x10000000;
}

static bool is_adrp(uint32_t word) {
    return (word & 0x9f000000) == 0x90000000;
}

static bool may_be_last(uint32_t word) {
    return (word & 0x7c000000) == 0x14000000 || /* b, bl */
           (word & 0xfe000000) == 0xd6000000 || /* br, blr, ret */
           (word & 0xffe00000) == 0xd4200000;   /* brk */
}

/* The bits under a mask without gaps, as a signed number. */
static uint64_t signed_field(uint32_t word, uint32_t mask) {
    uint64_t sign = UINT64_C(1) << (__builtin_popcount(mask) - 1);
    return (((word & mask) >> __builtin_ctz(mask)) ^ sign) - sign;
}

static uint64_t target_of(uint32_t word, const Shape *shape, uint64_t place) {
    if (is_adr(word))
        return place + (signed_field(word, 0x00ffffe0) * 4) + ((word >> 29) & 3);
    return place + (signed_field(word, shape->operand) * INSTRUCTION_SIZE);
}

static void blank_operand(Scan *scan, uint64_t place, uint32_t word, const Shape *shape) {
    uint32_t blanked = GUINT32_TO_LE(word & ~shape->operand);
    memcpy(scan->bytes->str + (place - scan->piece->start), &blanked, sizeof blanked);
}

static void take_relocation(Scan *scan, Relocation relocation, uint32_t word) {
    const Image *image = &scan->pieces->image;
    RelocationKind kind = relocation_kind(image, relocation.type);
    if (kind.form == FORM_NONE)
        return;
    if (kind.form == FORM_ABSOLUTE || kind.form == FORM_RELATIVE) { /* it is data among the code */
        refer_by_relocation(scan, relocation, USE_POINTER);
        scan_blank(scan, relocation.place, kind.width);
        return;
    }
    const Shape *shape = shape_of(word);
    Symbol symbol = image_symbol(image, &image->symbols, relocation.symbol);
    if (shape->use == USE_TRANSFER) {
        /* In place of anything else, a branch leads to a patch for a fault of the processor. */
        scan->node->is_unclear |= kind.form != FORM_BRANCH && kind.form != FORM_SYMBOLIC;
    } else if (relocation.type == R_AARCH64_ADD_ABS_LO12_NC && shape->operand == 0x003ffc00) {
        uint64_t low_bits = (word & shape->operand) >> 10;
        scan->node->is_unclear |= symbol.type == STT_SECTION &&
                                  low_bits != ((symbol.address + relocation.addend) & 0xfff);
    }
    refer_by_relocation(scan, relocation, kind.form == FORM_ADDRESS ? USE_POINTER : shape->use);
    blank_operand(scan, relocation.place & ~UINT64_C(3), word, shape);
}

static void take_resolved(Scan *scan, uint64_t place, uint32_t word) {
    const Shape *shape = shape_of(word);
    scan->node->is_unclear |= is_adrp(word);
    if (!shape->is_distance && !is_adr(word))
        return;
    uint64_t target = target_of(word, shape, place);
    if (target - scan->piece->start < scan->piece->size)
        return;
    refer_to_address(scan, (Reference){.place = place, .use = shape->use},
                     image_section_at(&scan->pieces->image, target), target);
    blank_operand(scan, place, word, shape);
}

void scan_aarch64(Scan *scan) {
    if ((scan->piece->start | scan->piece->size) % INSTRUCTION_SIZE != 0) {
        scan->node->is_unclear = true;
        return;
    }
    size_t index = scan->first_relocation;
    Relocation next = relocation_at(scan->section->relocations, index);
    bool may_end = true;
    for (Reader code = reader_of(piece_bytes(scan->pieces, scan->piece)); reader_left(&code) > 0;) {
        uint64_t place = scan->piece->start + code.offset;
        uint32_t word = reader_u32(&code);
        bool is_relocated = false;
        for (; next.place < place + INSTRUCTION_SIZE;
             next = relocation_at(scan->section->relocations, ++index)) {
            take_relocation(scan, next, word);
            is_relocated |= next.type != R_AARCH64_NONE;
        }
        if (!is_relocated)
            take_resolved(scan, place, word);
        if (word != NOP && word != 0)
            may_end = may_be_last(word);
    }
    if (!may_end && scan->first_counters->len == 0)
        scan_fall_through(scan);
}
