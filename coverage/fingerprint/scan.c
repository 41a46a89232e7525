/* From a reference to the pieces that it may mean.
 *
 * A relocation that names a symbol is exact. But for what is private to an object file, the
 * assembler names only the section, so all that is left is an address. That need not lie within the
 * object that was meant: `table + COUNT` is the start of the next object, and `table[i - 1]` may be
 * compiled as an index from `table - 1`. Such a reference gets an edge to each object that it could
 * mean. One edge too many costs a test that need not run; one too few gives a wrong profile. */
#include "coverage/fingerprint/scan.h"

#include "coverage/fingerprint/mix.h"
#include "shared/base/writer.h"

enum {
    /* How far outside its object an address of USE_BASE is taken to lie at most: if it is the start
     * of some object, which is then nearly always the one meant, and if it is not. */
    REACH_FROM_START = 64,
    REACH_FROM_MIDDLE = 1024,
    VTABLE_HEADER_SIZE = 16, /* an object points just past it */
    LONGEST_STRING = 1 << 16,
    LARGEST_VECTOR = 64,
    LONGEST_RELATIVE_TABLE = 1024, /* in pieces that its entries could mean */
};

/* What a note says of a reference. */
typedef enum {
    TO_ITSELF,
    TO_PIECE,
    TO_PROFILE,
    TO_CONSTANT,
    TO_NAME,
    TO_JUMP_TABLE,
    TO_NEIGHBOUR,
} NoteKind;

void scan_note(Scan *scan, uint64_t number) {
    write_u64(scan->notes, number);
}

static void note(Scan *scan, Reference reference, NoteKind kind, uint64_t detail) {
    scan_note(scan, ((reference.place - scan->piece->start) << 8) | kind);
    scan_note(scan, detail);
}

void scan_blank(Scan *scan, uint64_t place, size_t width) {
    uint64_t offset = place - scan->piece->start;
    if (offset <= scan->bytes->len && width <= scan->bytes->len - offset)
        memset(scan->bytes->str + offset, 0, width);
    else
        scan->node->is_unclear = true;
}

static void add_edge(Scan *scan, const Piece *target) {
    uint32_t edge = (uint32_t)(target - scan->pieces->all);
    g_array_append_val(scan->edges, edge);
}

static void add_constant(Scan *scan, Reference reference, Bytes bytes, uint64_t offset) {
    note(scan, reference, TO_CONSTANT, offset);
    scan->node->constants = mix(scan->node->constants, hash_bytes(bytes));
}

static const Piece *function_of_jump_table(const Pieces *pieces, const Piece *table) {
    const Section *section = piece_section(pieces, table);
    Relocation entry =
        relocation_at(section->relocations, section_first_relocation(section, table->start));
    uint64_t inside = jump_table_target(&pieces->image, table->start, entry) - 1;
    return pieces_find(pieces, image_section_at(&pieces->image, inside), inside);
}

/* A jump table counts as code of the function that uses it. */
static void add_jump_table(Scan *scan, const Piece *table) {
    const Section *section = piece_section(scan->pieces, table);
    const Piece *function = function_of_jump_table(scan->pieces, table);
    if (!function) {
        scan->node->is_unclear = true;
        return;
    }
    if (function != scan->piece)
        add_edge(scan, function);
    scan_note(scan, (table->size << 1) | (function == scan->piece));
    for (size_t i = section_first_relocation(section, table->start);; i++) {
        Relocation entry = relocation_at(section->relocations, i);
        if (entry.place >= piece_end(table))
            return;
        scan_note(scan,
                  jump_table_target(&scan->pieces->image, table->start, entry) - function->start);
    }
}

static void refer_to_piece(Scan *scan, Reference reference, const Piece *target, uint64_t address) {
    uint64_t offset = address - target->start;
    if (target == scan->piece) {
        note(scan, reference, TO_ITSELF, offset);
    } else if (target->kind == PIECE_PROFILE) {
        note(scan, reference, TO_PROFILE, target->name + offset);
        if (offset == 0)
            g_ptr_array_add(scan->first_counters, (void *)target);
    } else if (target->kind == PIECE_JUMP_TABLE) {
        note(scan, reference, TO_JUMP_TABLE, offset);
        add_jump_table(scan, target);
    } else {
        note(scan, reference, TO_PIECE, offset);
        if (target->kind == PIECE_CODE)
            scan_note(scan, target->name);
        add_edge(scan, target);
    }
}

static bool has_relocations(const Section *section, uint64_t start, uint64_t end) {
    return relocation_at(section->relocations, section_first_relocation(section, start)).place <
           end;
}

/* The bytes from an address up to and with the next NUL, as far as LONGEST_STRING. */
static Bytes up_to_nul(const Section *section, uint64_t address) {
    Reader reader = section_reader(section, address);
    Bytes bytes = reader_take(&reader, MIN(reader_left(&reader), LONGEST_STRING));
    const uint8_t *nul = bytes.size ? memchr(bytes.data, 0, bytes.size) : NULL;
    return nul ? (Bytes){bytes.data, (size_t)(nul - bytes.data) + 1} : bytes;
}

/* The string at an address among unnamed constants, or none if it may be something else. A string
 * can have a NUL within it, so it is taken to go on until the next one that something points at. */
static Bytes string_at(const Pieces *pieces, const Piece *piece, uint64_t address) {
    const Section *section = piece_section(pieces, piece);
    uint64_t end = address;
    do {
        Bytes part = up_to_nul(section, end);
        if (part.size == 0 || part.data[part.size - 1] != 0 || end - address > LONGEST_STRING)
            return (Bytes){0};
        if (part.size == 1 && end > address) {
            if (without_padding(section_bytes(section, end, piece_end(piece) - end)).size > 0)
                return (Bytes){0};
            break;
        }
        for (size_t i = 0; i + 1 < part.size; i++)
            if (!is_text(part.data[i]))
                return (Bytes){0};
        end += part.size;
    } while (end < piece_end(piece) &&
             !(symbols_marks(&pieces->symbols, &pieces->image, section, end) & MARK_ABSOLUTE));
    return has_relocations(section, address, end) ? (Bytes){0}
                                                  : section_bytes(section, address, end - address);
}

static bool may_hold_merged(const Piece *piece) {
    return piece->kind == PIECE_MERGED || piece->kind == PIECE_UNNAMED ||
           piece->kind == PIECE_FILLER;
}

/* The linker orders merged constants by their hashes, so one must not be taken with its neighbours
 * if that can be helped. Returns whether the constant was found. */
static bool refer_to_merged(Scan *scan, Reference reference, const Piece *piece, uint64_t address) {
    const Section *section = piece_section(scan->pieces, piece);
    if ((section->flags & SHF_WRITE) || !reference.may_be_merged || !may_hold_merged(piece))
        return false;
    Bytes constant = {0};
    if (reference.access_size > 0 &&
        !has_relocations(section, address, address + reference.access_size))
        constant = section_bytes(section, address, reference.access_size);
    else if (reference.access_size == 0)
        constant = string_at(scan->pieces, piece, address);
    if (constant.size > 0) {
        add_constant(scan, reference, constant, 0);
        return true;
    }
    /* It may still be a string, whose end is shared with one that has a label. */
    const Piece *next = pieces_find(scan->pieces, section, piece_end(piece));
    if (piece->kind != PIECE_MERGED && next && next->kind == PIECE_MERGED)
        refer_to_piece(scan, reference, next, next->start);
    Bytes text = up_to_nul(section, address);
    if (!has_relocations(section, address, address + text.size))
        add_constant(scan, reference, text, 0);
    return false;
}

/* The assembler names a merged string unless the addend is 0. For a distance in x86-64 code, that
 * is when the target lies just as far into the string as the instruction goes on, as in `"abc" +
 * 4`. */
static bool refer_to_skewed_string(Scan *scan, Reference reference, const Section *section,
                                   uint64_t address) {
    if (reference.skew == 0 || (section->flags & SHF_WRITE))
        return false;
    uint64_t start = address - reference.skew;
    const Piece *piece = pieces_find(scan->pieces, section, start);
    if (!piece || !may_hold_merged(piece))
        return false;
    Bytes text = up_to_nul(section, start);
    if (text.size < reference.skew || has_relocations(section, start, start + text.size))
        return false;
    add_constant(scan, reference, text, reference.skew);
    return true;
}

static bool is_object(const Piece *piece) {
    return piece->kind == PIECE_OBJECT || piece->kind == PIECE_UNNAMED;
}

static bool is_foreign(const Scan *scan, const Piece *piece) {
    return scan->unit != 0 && piece->unit != 0 && piece->unit != scan->unit;
}

/* The profile runtime belongs to the common part, and uses no object of the program's. */
static bool is_runtime(const Scan *scan) {
    const Symbols *symbols = &scan->pieces->symbols;
    return scan->piece->start >= symbols->runtime_start &&
           scan->piece->start < symbols->runtime_end;
}

static void refer_to_section(Scan *scan, Reference reference, const Section *section) {
    const SectionPieces *own = pieces_of_section(scan->pieces, section);
    note(scan, reference, TO_NEIGHBOUR, UINT64_MAX);
    add_edge(scan, &scan->pieces->all[own->first + own->count]);
}

void refer_to_all_objects(Scan *scan) {
    const SectionPieces *own = pieces_of_section(scan->pieces, scan->section);
    for (uint32_t i = own->first; i < own->first + own->count; i++)
        if (is_object(&scan->pieces->all[i]))
            add_edge(scan, &scan->pieces->all[i]);
}

/* Adds the objects around an address, but for `within`, which holds the address or is NULL. Returns
 * whether there are any. */
static bool refer_to_neighbours(Scan *scan, Reference reference, const Section *section,
                                uint64_t address, const Piece *within) {
    uint64_t before = 1;
    uint64_t after = 0;
    if (reference.use == USE_BASE) {
        bool is_start = within && address - within->start ==
                                      (within->kind == PIECE_CLASS ? VTABLE_HEADER_SIZE : 0);
        after = is_start ? REACH_FROM_START : REACH_FROM_MIDDLE;
        before = is_start ? 1 : REACH_FROM_START;
    }
    uint64_t low = address > section->address + before ? address - before : section->address;
    bool has_any = false;
    for (const Piece *piece = pieces_find(scan->pieces, section, low);
         piece && piece->kind != PIECE_SECTION && piece->start <= address + after; piece++) {
        bool may_be_meant =
            is_object(piece) || (piece->kind == PIECE_CLASS && piece_end(piece) == address);
        if (piece == within || !may_be_meant || is_foreign(scan, piece))
            continue;
        /* Distances are left out, since the padding between two objects depends on all before them.
         */
        note(scan, reference, TO_NEIGHBOUR, piece->start > address);
        add_edge(scan, piece);
        has_any = true;
    }
    return has_any;
}

static bool is_exact(const Scan *scan, Reference reference, const Piece *within, uint64_t address) {
    if (reference.use == USE_ACCESS || reference.use == USE_TRANSFER || is_runtime(scan))
        return true;
    if (within->start != address)
        return false;
    return within->kind == PIECE_DESCRIPTOR ||
           (within->kind == PIECE_JUMP_TABLE &&
            function_of_jump_table(scan->pieces, within) == scan->piece);
}

/* The runtime has one unnamed table, of words for its messages. That lies right after the unnamed
 * constants of the last object file, which would join the common part with it. */
static bool is_table_of_runtime(const Scan *scan, const Section *section, const Piece *piece) {
    return is_runtime(scan) && piece && piece->kind == PIECE_UNNAMED &&
           strcmp(section->name, ".data.rel.ro") == 0 &&
           strcmp(piece_title(scan->pieces, scan->piece), "parseAndSetFilename") == 0;
}

static void refer_to_data(Scan *scan, Reference reference, const Section *section,
                          uint64_t address) {
    const Piece *within = pieces_find(scan->pieces, section, address);
    if (is_table_of_runtime(scan, section, within))
        return;
    uint64_t start = within ? within->start : section->address + section->size;
    bool is_stray = true; /* what lies at the address cannot be what is meant */
    if (!within) {
        note(scan, reference, TO_NEIGHBOUR,
             address - (address < section->address ? section->address : start));
    } else if (refer_to_merged(scan, reference, within, address)) {
        is_stray = false;
        if (reference.use == USE_BASE && piece_end(within) - address > REACH_FROM_START)
            reference.use = USE_POINTER;
    } else {
        refer_to_piece(scan, reference, within, address);
        is_stray = is_foreign(scan, within) || within->kind == PIECE_JUMP_TABLE ||
                   (within->kind == PIECE_MERGED && !reference.may_be_merged);
    }
    if (within && is_exact(scan, reference, within, address))
        return;
    if (refer_to_skewed_string(scan, reference, section, address))
        is_stray = false;
    bool has_neighbours = refer_to_neighbours(scan, reference, section, address, within);
    if (reference.use == USE_INDEXED || (is_stray && !(has_neighbours && address == start)))
        refer_to_section(scan, reference, section);
}

void refer_to_address(Scan *scan, Reference reference, const Section *section, uint64_t address) {
    if (section && (section->role == ROLE_DATA || section->role == ROLE_ROOT)) {
        refer_to_data(scan, reference, section, address);
        return;
    }
    const Piece *target = pieces_find(scan->pieces, section, address);
    if (target)
        refer_to_piece(scan, reference, target, address);
    else if (section == scan->section && address == piece_end(scan->piece))
        refer_to_piece(scan, reference, scan->piece, address);
    else if (section && section->role == ROLE_NONE && (section->flags & SHF_ALLOC))
        note(scan, reference, TO_NAME, hash_text(section->name));
    else
        scan->node->is_unclear = true;
}

/* The bytes of a merged constant that has a symbol, or none if it is something else. A symbol
 * without a size is for a number, a vector or, from GCC, a string. */
static Bytes merged_constant(const Section *section, const Piece *piece, const Symbol *symbol) {
    if ((section->flags & SHF_WRITE) || symbol->name[0] != '.' || symbol->name[1] != 'L' ||
        section->role != ROLE_DATA)
        return (Bytes){0};
    uint64_t size = symbol->size;
    if (size == 0 && g_str_has_prefix(symbol->name, ".LCPI"))
        size = MIN(piece_end(piece) - symbol->address, LARGEST_VECTOR);
    else if (size == 0)
        size = MAX(piece_end(piece) - symbol->address, up_to_nul(section, symbol->address).size);
    return has_relocations(section, symbol->address, symbol->address + size)
               ? (Bytes){0}
               : section_bytes(section, symbol->address, size);
}

/* The linker defines these for a section with a name of its own. They lead to all that it holds. */
static bool marks_section(const Symbol *symbol) {
    return g_str_has_prefix(symbol->name, "__start_") || g_str_has_prefix(symbol->name, "__stop_");
}

static void refer_to_all_code(Scan *scan, Reference reference, const Section *section) {
    const SectionPieces *own = pieces_of_section(scan->pieces, section);
    for (uint32_t i = own->first; i < own->first + own->count; i++)
        refer_to_piece(scan, reference, &scan->pieces->all[i], section->address);
}

void refer_to_symbol(Scan *scan, Reference reference, uint32_t index, uint64_t offset) {
    const Image *image = &scan->pieces->image;
    if (index == 0 || index >= image->symbols.count) {
        scan->node->is_unclear = true;
        return;
    }
    Symbol symbol = image_symbol(image, &image->symbols, index);
    uint8_t flags = scan->pieces->symbols.flags[index];
    scan->node->discards_counts |= (flags & SYMBOL_DISCARDS_COUNTS) != 0;
    const Section *section = image_section(image, symbol.section);
    if (!section) {
        uint64_t value =
            symbol.section == SHN_ABS && !(flags & SYMBOL_IS_BOUND) ? symbol.address : 0;
        note(scan, reference, TO_NAME, mix3(linkage_import(scan->linkage, &symbol), value, offset));
        return;
    }
    if (linkage_is_looked_up(scan->linkage, &symbol) || symbol.type == STT_GNU_IFUNC)
        note(scan, reference, TO_NAME, mix(hash_bytes(plain_name(symbol.name)), symbol.type));
    const Piece *target = pieces_find(scan->pieces, section, symbol.address);
    Bytes constant = target ? merged_constant(section, target, &symbol) : (Bytes){0};
    bool is_label = symbol.size == 0 && symbol.type != STT_FUNC;
    bool is_bound = (flags & SYMBOL_IS_BOUND) != 0;
    if (constant.size > 0) {
        add_constant(scan, reference, symbol.size ? constant : without_padding(constant), offset);
    } else if (is_label && section->role == ROLE_CODE && marks_section(&symbol)) {
        refer_to_all_code(scan, reference, section);
    } else if (target && (!is_label || (section->role == ROLE_CODE && !is_bound))) {
        refer_to_piece(scan, reference, target, symbol.address + offset);
    } else if (section->role == ROLE_DATA && !is_bound) {
        scan_note(scan, offset);
        refer_to_data(scan, (Reference){.place = reference.place, .use = USE_POINTER}, section,
                      symbol.address);
    } else { /* it is a bound of a section, or in one that the common part covers */
        note(scan, reference, TO_NAME, mix(hash_text(symbol.name), offset));
    }
}

/* A distance in data is measured from its own place, or from the start of its table, which code
 * refers to. So it may mean anything that lies up to that far before where it seems to lead. */
static void refer_by_distance(Scan *scan, Reference reference, const Section *section,
                              uint64_t address) {
    const Pieces *pieces = scan->pieces;
    uint64_t slack = reference.place - scan->piece->start;
    if (scan->piece->kind == PIECE_EXCEPTIONS) {
        reference.use = USE_ACCESS;
        slack = 0;
    } else if (symbols_marks(&pieces->symbols, &pieces->image, scan->section, reference.place) &
               MARK_FROM_CODE) {
        slack = 0;
    }
    if (slack == 0) {
        refer_to_address(scan, reference, section, address);
        return;
    }
    uint64_t low = address > section->address + slack ? address - slack : section->address;
    const Piece *piece = pieces_find(scan->pieces, section, low);
    scan->node->is_unclear |= !piece;
    for (unsigned count = 0; piece && piece->kind != PIECE_SECTION && piece->start <= address;
         piece++) {
        refer_to_piece(scan, reference, piece, address);
        if (++count == LONGEST_RELATIVE_TABLE) {
            scan->node->is_unclear = true;
            return;
        }
    }
}

void refer_by_relocation(Scan *scan, Relocation relocation, Use use) {
    const Image *image = &scan->pieces->image;
    RelocationKind kind = relocation_kind(image, relocation.type);
    if (kind.form == FORM_NONE)
        return;
    scan->node->is_unclear |= kind.form == FORM_UNKNOWN;
    scan_note(scan, relocation.type);
    Reference reference = {relocation.place, use, true, kind.access_size, 0};
    Symbol symbol = image_symbol(image, &image->symbols, relocation.symbol);
    if (symbol.type != STT_SECTION) {
        refer_to_symbol(scan, reference, relocation.symbol, relocation.addend);
        return;
    }
    const Section *section = image_section(image, symbol.section);
    uint64_t address = symbol.address + relocation.addend;
    if (!section || kind.form == FORM_SYMBOLIC)
        scan->node->is_unclear = true;
    else if (kind.form == FORM_ABSOLUTE)
        refer_to_address(scan, reference, section,
                         absolute_target(image, scan->section, relocation));
    else if (kind.form == FORM_RELATIVE)
        refer_by_distance(scan, reference, section, address);
    else if (kind.form != FORM_PAGE)
        refer_to_address(scan, reference, section, address);
}

void scan_fall_through(Scan *scan) {
    const Piece *next = pieces_find(scan->pieces, scan->section, piece_end(scan->piece));
    if (next)
        refer_to_piece(scan, (Reference){.place = next->start, .use = USE_TRANSFER}, next,
                       next->start);
}
