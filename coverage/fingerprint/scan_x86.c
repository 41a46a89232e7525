#include "coverage/fingerprint/scan.h"

#include "coverage/fingerprint/mix.h"
#include "coverage/fingerprint/x86.h"

/* An instruction, where it is. */
typedef struct {
    X86Instruction decoded;
    uint64_t end;
    uint64_t operand_place;
    uint64_t target; /* where its distance leads, if it has one */
    bool has_distance;
} Step;

static bool has_distance(X86Instruction decoded) {
    return decoded.operand == OPERAND_BRANCH || decoded.operand == OPERAND_RELATIVE;
}

static Step step_at(const Scan *scan, uint64_t address, X86Instruction decoded) {
    Step step = {decoded, address + decoded.size, address + decoded.operand_offset, 0,
                 has_distance(decoded)};
    if (step.has_distance) {
        Reader operand = section_reader(scan->section, step.operand_place);
        int64_t distance = decoded.operand_size == 1 ? (int64_t)(int8_t)reader_u8(&operand)
                                                     : (int64_t)(int32_t)reader_u32(&operand);
        step.target = step.end + (uint64_t)distance;
    }
    return step;
}

/* `is_operand` says that the address is the instruction's address operand, not an immediate. */
static Use use_of(const Step *step, bool is_operand) {
    if (!is_operand)
        return USE_BASE;
    if (step->decoded.operand == OPERAND_INDEXED)
        return USE_INDEXED;
    if (step->decoded.transfers)
        return USE_TRANSFER;
    return step->decoded.takes_address ? USE_BASE : USE_ACCESS;
}

static void take_distance(Scan *scan, const Step *step, Relocation relocation,
                          RelocationKind kind) {
    const Image *image = &scan->pieces->image;
    Reference reference = {.place = relocation.place, .use = use_of(step, true)};
    Symbol symbol = image_symbol(image, &image->symbols, relocation.symbol);
    if (symbol.type == STT_SECTION) {
        scan->node->is_unclear |= kind.form != FORM_RELATIVE;
        reference.skew = (uint8_t)(step->end - relocation.place);
        refer_to_address(scan, reference, image_section(image, symbol.section), step->target);
        return;
    }
    uint64_t offset = relocation.addend + (step->end - relocation.place);
    if (kind.form == FORM_RELATIVE && symbol.section != SHN_UNDEF &&
        step->target != symbol.address + offset) {
        const Section *table = image_section_at(image, step->target);
        if (!table || table->role != ROLE_LINKAGE)
            scan->node->is_unclear = true; /* the relocation does not say what the code does */
    }
    refer_to_symbol(scan, reference, relocation.symbol, offset);
}

static void take_relocation(Scan *scan, const Step *step, Relocation relocation,
                            RelocationKind kind) {
    bool is_operand =
        step->decoded.operand != OPERAND_NONE && relocation.place == step->operand_place;
    if (is_operand && step->has_distance)
        take_distance(scan, step, relocation, kind);
    else
        refer_by_relocation(scan, relocation, use_of(step, is_operand));
    scan_blank(scan, relocation.place, kind.width);
}

/* A distance without a relocation: the assembler knew it, or the linker moved it. */
static void take_resolved(Scan *scan, const Step *step) {
    const Piece *piece = scan->piece;
    if (step->target - piece->start < piece->size)
        return;
    refer_to_address(scan, (Reference){.place = step->operand_place, .use = use_of(step, true)},
                     image_section_at(&scan->pieces->image, step->target), step->target);
    scan_blank(scan, step->operand_place, step->decoded.operand_size);
}

void scan_x86(Scan *scan) {
    const Image *image = &scan->pieces->image;
    size_t index = scan->first_relocation;
    Relocation next = relocation_at(scan->section->relocations, index);
    uint64_t covered = 0; /* the end of what relocations have filled so far */
    bool may_end = true;
    Bytes code = piece_bytes(scan->pieces, scan->piece);
    size_t used = without_padding(code).size;
    for (size_t offset = 0; offset < used || next.place < piece_end(scan->piece);) {
        X86Instruction decoded = x86_decode((Bytes){code.data + offset, code.size - offset});
        if (decoded.size == 0) {
            scan->node->is_unclear = true;
            return;
        }
        uint64_t address = scan->piece->start + offset;
        offset += decoded.size;
        if (!decoded.is_padding)
            may_end = decoded.may_be_last;
        if (!has_distance(decoded) && next.place >= address + decoded.size)
            continue;
        Step step = step_at(scan, address, decoded);
        bool is_relocated = step.operand_place < covered;
        for (; next.place < step.end; next = relocation_at(scan->section->relocations, ++index)) {
            RelocationKind kind = relocation_kind(image, next.type);
            if (kind.form == FORM_NONE || next.place + kind.width <= covered)
                continue;
            take_relocation(scan, &step, next, kind);
            covered = next.place + kind.width;
            is_relocated |= next.place == step.operand_place;
        }
        if (step.has_distance && !is_relocated)
            take_resolved(scan, &step);
    }
    if (!may_end && scan->first_counters->len == 0)
        scan_fall_through(scan);
}
