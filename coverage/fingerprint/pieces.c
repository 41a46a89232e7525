#include "coverage/fingerprint/pieces.h"

#include "coverage/fingerprint/mix.h"
#include "shared/profile/radix_sort.h"

/* Cuts one section. The last piece is open: later labels may still join it. */
typedef struct {
    const Pieces *pieces;
    const Section *section;
    GArray *done;
    guint first;    /* the section's first piece */
    uint64_t input; /* where the last object file's section started, as far as is known */
} Cutter;

static Piece *last_piece(const Cutter *cutter) {
    return &g_array_index(cutter->done, Piece, cutter->done->len - 1);
}

static void start_piece(Cutter *cutter, uint64_t start, uint32_t first_label) {
    Piece piece = {.start = start,
                   .first_label = first_label,
                   .section = (uint16_t)(cutter->section - cutter->pieces->image.sections)};
    g_array_append_val(cutter->done, piece);
}

/* Makes the pieces reach an address. One of unknown size goes on up to there. */
static void fill_up_to(Cutter *cutter, uint64_t address, uint32_t next_label) {
    Piece *last = last_piece(cutter);
    if (last->size > 0 && piece_end(last) < address) {
        start_piece(cutter, piece_end(last), next_label);
        last = last_piece(cutter);
    }
    if (last->size == 0)
        last->size = address - last->start;
}

/* On AArch64, a compiler reaches several variables from the address of the first. They are then in
 * one section of the object file, so all of such a section is one piece. */
static void rejoin_input(Cutter *cutter, uint64_t address) {
    while (cutter->done->len > cutter->first + 1 && last_piece(cutter)->start > cutter->input)
        g_array_set_size(cutter->done, cutter->done->len - 1);
    Piece *last = last_piece(cutter);
    last->size = MAX(last->size, address - last->start);
}

static void take_label(Cutter *cutter, uint32_t index) {
    const Label *label = &g_array_index(cutter->pieces->labels, Label, index);
    if (label->kind == LABEL_INPUT)
        cutter->input = label->start;
    Piece *last = last_piece(cutter);
    if (label->start > last->start && label->start >= piece_end(last)) {
        fill_up_to(cutter, label->start, index);
        start_piece(cutter, label->start, index);
    }
    last = last_piece(cutter);
    uint64_t end = MAX(piece_end(last), label->start + label->size);
    if (cutter->pieces->image.machine == EM_AARCH64 && cutter->section->role == ROLE_DATA &&
        label->kind == LABEL_SYMBOL) {
        /* The mark of a new section may come later among the labels of this address. */
        for (const Label *next = label + 1;
             next < &g_array_index(cutter->pieces->labels, Label, cutter->pieces->labels->len) &&
             next->start == label->start;
             next++)
            if (next->kind == LABEL_INPUT)
                cutter->input = label->start;
        rejoin_input(cutter, end);
        last = last_piece(cutter);
    }
    last->size = end - last->start;
    last->label_count = index + 1 - last->first_label;
}

/* Strings are hashed one by one, by whoever points at them. */
static bool is_filler(const Pieces *pieces, const Piece *piece) {
    const Section *section = piece_section(pieces, piece);
    Relocation next =
        relocation_at(section->relocations, section_first_relocation(section, piece->start));
    if (next.place < piece_end(piece))
        return false;
    Bytes bytes = piece_bytes(pieces, piece);
    size_t first = 0;
    while (first < bytes.size && bytes.data[first] == 0)
        first++;
    if (first == bytes.size)
        return true;
    if (bytes.data[bytes.size - 1] != 0 ||
        symbols_marks(&pieces->symbols, &pieces->image, section, piece->start + first) == 0)
        return false;
    for (size_t i = first; i < bytes.size; i++)
        if ((bytes.data[i] != 0 && !is_text(bytes.data[i])) ||
            symbols_marks(&pieces->symbols, &pieces->image, section, piece->start + i) ==
                MARK_FROM_CODE)
            return false;
    return true;
}

static bool describes_class(const Pieces *pieces, const Piece *piece) {
    for (uint32_t i = 0; i < piece->label_count; i++) {
        const Label *label = piece_label(pieces, piece, i);
        if (label->size > 0 &&
            (label->kind != LABEL_SYMBOL ||
             !g_str_has_prefix(
                 image_symbol(&pieces->image, &pieces->image.symbols, label->index).name, "_ZT")))
            return false;
    }
    return true;
}

static PieceKind kind_of(const Pieces *pieces, const Piece *piece) {
    switch (piece_section(pieces, piece)->role) {
    case ROLE_CODE:
        return PIECE_CODE;
    case ROLE_EXCEPTIONS:
        return PIECE_EXCEPTIONS;
    case ROLE_PROFILE:
        return PIECE_PROFILE;
    default:
        break;
    }
    unsigned kinds = 0;
    for (uint32_t i = 0; i < piece->label_count; i++)
        if (piece_label(pieces, piece, i)->size > 0)
            kinds |= 1U << piece_label(pieces, piece, i)->kind;
    switch (kinds) {
    case 0:
        return is_filler(pieces, piece) ? PIECE_FILLER : PIECE_UNNAMED;
    case 1U << LABEL_MERGED:
        return PIECE_MERGED;
    case 1U << LABEL_JUMP_TABLE:
        return PIECE_JUMP_TABLE;
    case 1U << LABEL_DESCRIPTOR:
        return PIECE_DESCRIPTOR;
    default:
        return describes_class(pieces, piece) ? PIECE_CLASS : PIECE_OBJECT;
    }
}

/* A piece with several symbols has all of their names: if the linker folds two functions or stops
 * doing so, their addresses compare differently. */
static void name_piece(const Pieces *pieces, Piece *piece) {
    const Image *image = &pieces->image;
    bool units_agree = true;
    for (uint32_t i = 0; i < piece->label_count; i++) {
        const Label *label = piece_label(pieces, piece, i);
        uint64_t offset = label->start - piece->start;
        if (label->kind == LABEL_RECORD)
            piece->name += mix(g_array_index(pieces->records, Record, label->index).layout, offset);
        if (label->kind != LABEL_SYMBOL)
            continue;
        uint32_t unit = pieces->symbols.units[label->index];
        units_agree &= piece->name == 0 || piece->unit == unit;
        piece->unit = unit;
        const char *name = image_symbol(image, &image->symbols, label->index).name;
        piece->name += mix(hash_bytes(plain_name(name)), offset);
    }
    if (!units_agree)
        piece->unit = 0;
}

static void index_section(const Pieces *pieces, const Section *section, SectionPieces *own) {
    while ((section->size >> own->shift) > own->count)
        own->shift++;
    size_t size = (section->size >> own->shift) + 1;
    own->index = g_new(uint32_t, size);
    uint32_t piece = own->first;
    for (size_t i = 0; i < size; i++) {
        while (piece + 1 < own->first + own->count &&
               pieces->all[piece + 1].start <= section->address + (i << own->shift))
            piece++;
        own->index[i] = piece;
    }
}

static void cut(Pieces *pieces) {
    GArray *done = g_array_sized_new(FALSE, FALSE, sizeof(Piece), pieces->labels->len);
    uint32_t label = 0;
    for (uint32_t i = 0; i < pieces->image.section_count; i++) {
        const Section *section = &pieces->image.sections[i];
        if (section->role < ROLE_CODE)
            continue;
        Cutter cutter = {pieces, section, done, done->len, section->address};
        start_piece(&cutter, section->address, label);
        for (; label < pieces->labels->len &&
               g_array_index(pieces->labels, Label, label).section == i;
             label++)
            take_label(&cutter, label);
        fill_up_to(&cutter, section->address + section->size, label);
        pieces->sections[i].first = cutter.first;
        pieces->sections[i].count = done->len - cutter.first;
        start_piece(&cutter, section->address, label);
        last_piece(&cutter)->kind = PIECE_SECTION;
    }
    pieces->count = done->len;
    pieces->all = (Piece *)g_array_free(done, FALSE);
}

/* Two variables with equal contents are still two variables, so a variable without a symbol is
 * named after the piece before it. */
static void name_unnamed_variables(Pieces *pieces) {
    uint64_t before = 0;
    for (uint32_t i = 0; i < pieces->count; i++) {
        Piece *piece = &pieces->all[i];
        const Section *section = piece_section(pieces, piece);
        if (piece->start == section->address)
            before = hash_text(section->name);
        if (section->role == ROLE_PROFILE || !section->is_mutable || piece->kind == PIECE_SECTION ||
            piece->kind == PIECE_DESCRIPTOR)
            continue;
        if (piece->name == 0)
            piece->name = mix(before, 0);
        before = piece->name;
    }
}

/* Pieces that share a name get that of their file too. Those that share both, such as the static
 * functions of two files called util.c, are numbered. */
static void make_names_unique(Pieces *pieces) {
    g_autofree Keyed *order = g_new(Keyed, pieces->count);
    size_t count = 0;
    for (uint32_t i = 0; i < pieces->count; i++)
        if (pieces->all[i].name != 0 && pieces->all[i].kind != PIECE_PROFILE)
            order[count++] = (Keyed){pieces->all[i].name, i};
    radix_sort(order, count);
    size_t shared = 0;
    for (size_t i = 0; i < count;) {
        size_t end = i + 1;
        while (end < count && order[end].key == order[i].key)
            end++;
        for (bool is_shared = end - i > 1; is_shared && i < end; i++) {
            Symbol file = image_symbol(&pieces->image, &pieces->image.symbols,
                                       pieces->all[order[i].payload].unit);
            order[shared++] = (Keyed){mix(order[i].key, hash_text(file.name)), order[i].payload};
        }
        i = end;
    }
    radix_sort(order, shared);
    for (size_t i = 0, first = 0; i < shared; i++) {
        if (order[i].key != order[first].key)
            first = i;
        pieces->all[order[i].payload].name = mix(order[i].key, i - first);
    }
}

Pieces *pieces_of_file(Bytes file, GError **error) {
    g_autoptr(Pieces) pieces = g_new0(Pieces, 1);
    const Image *image = &pieces->image;
    if (!image_read(&pieces->image, file, error))
        return NULL;
    symbols_read(&pieces->symbols, image);
    if (!(pieces->records = records_read(image, pieces->symbols.version_word, error)) ||
        !(pieces->frames = unwind_frames(image, error)))
        return NULL;
    pieces->labels = labels_find(image, &pieces->symbols, pieces->frames, pieces->records);
    pieces->sections = g_new0(SectionPieces, image->section_count);
    cut(pieces);
    for (uint32_t i = 0; i < pieces->count; i++) {
        Piece *piece = &pieces->all[i];
        if (piece->kind != PIECE_SECTION) {
            piece->kind = (uint8_t)kind_of(pieces, piece);
            name_piece(pieces, piece);
        }
    }
    make_names_unique(pieces);
    name_unnamed_variables(pieces);
    for (uint32_t i = 0; i < image->section_count; i++)
        if (pieces->sections[i].count > 0)
            index_section(pieces, &image->sections[i], &pieces->sections[i]);
    return g_steal_pointer(&pieces);
}

void pieces_free(Pieces *pieces) {
    if (!pieces)
        return;
    for (uint32_t i = 0; pieces->sections && i < pieces->image.section_count; i++)
        g_free(pieces->sections[i].index);
    g_free(pieces->sections);
    g_free(pieces->all);
    g_clear_pointer(&pieces->labels, g_array_unref);
    g_clear_pointer(&pieces->records, g_array_unref);
    g_clear_pointer(&pieces->frames, g_array_unref);
    symbols_clear(&pieces->symbols);
    image_clear(&pieces->image);
    g_free(pieces);
}

const Piece *pieces_find(const Pieces *pieces, const Section *section, uint64_t address) {
    if (!section || section->role < ROLE_CODE || !section_holds(section, address))
        return NULL;
    const SectionPieces *own = pieces_of_section(pieces, section);
    uint64_t bucket = (address - section->address) >> own->shift;
    uint32_t low = own->index[bucket];
    uint32_t high =
        bucket < section->size >> own->shift ? own->index[bucket + 1] : own->first + own->count - 1;
    while (low < high) {
        uint32_t middle = high - ((high - low) / 2);
        if (pieces->all[middle].start <= address)
            low = middle;
        else
            high = middle - 1;
    }
    return &pieces->all[low];
}

const char *piece_title(const Pieces *pieces, const Piece *piece) {
    for (uint32_t i = 0; i < piece->label_count; i++) {
        const Label *label = piece_label(pieces, piece, i);
        if (label->kind == LABEL_SYMBOL)
            return image_symbol(&pieces->image, &pieces->image.symbols, label->index).name;
    }
    return piece_section(pieces, piece)->name;
}
