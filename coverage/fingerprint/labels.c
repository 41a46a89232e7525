#include "coverage/fingerprint/labels.h"

#include "shared/profile/radix_sort.h"

typedef struct {
    const Image *image;
    const Symbols *symbols;
    GArray *labels;
} Finder;

static void add(Finder *finder, const Section *section, Label label) {
    if (!section || section->role < ROLE_CODE || !section_holds(section, label.start))
        return;
    label.size = MIN(label.size, section->address + section->size - label.start);
    label.section = (uint16_t)(section - finder->image->sections);
    g_array_append_val(finder->labels, label);
}

static void add_symbol(Finder *finder, uint32_t index) {
    Symbol symbol = image_symbol(finder->image, &finder->image->symbols, index);
    const Section *section = image_section(finder->image, symbol.section);
    uint8_t flags = finder->symbols->flags[index];
    if (!section || section->role < ROLE_CODE || section->role == ROLE_PROFILE ||
        section->role == ROLE_EXCEPTIONS || (flags & (SYMBOL_IS_SECTION | SYMBOL_IS_BOUND)))
        return;
    Label label = {symbol.address, symbol.size, index, 0, LABEL_SYMBOL};
    bool is_private = symbol.name[0] == '.' && symbol.name[1] == 'L';
    if (section->role == ROLE_CODE) {
        if (is_private || (symbol.size == 0 && symbol.type != STT_FUNC))
            return;
    } else if (symbol.size == 0 && g_str_has_prefix(symbol.name, "$d")) {
        label.kind = LABEL_INPUT;
    } else if (is_private && (flags & SYMBOL_IS_NAMED) && !(section->flags & SHF_WRITE)) {
        label.kind = LABEL_MERGED;
    } else if (symbol.size == 0) {
        return; /* it may be a label within a table */
    } else if (is_private) {
        label.kind = LABEL_UNNAMED;
    }
    add(finder, section, label);
}

static void add_frames(Finder *finder, const GArray *frames) {
    for (uint32_t i = 0; i < frames->len; i++) {
        const Frame *frame = &g_array_index(frames, Frame, i);
        const Section *code = image_section_at(finder->image, frame->start);
        if (!code || code->role != ROLE_CODE)
            continue;
        add(finder, code, (Label){frame->start, frame->size, i, 0, LABEL_FRAME});
        if (frame->exception_table)
            add(finder, image_section_at(finder->image, frame->exception_table),
                (Label){frame->exception_table, 0, i, 0, LABEL_START});
    }
}

static void add_records(Finder *finder, const GArray *records) {
    const Section *counters = image_section_named(finder->image, "__llvm_prf_cnts");
    const Section *bitmaps = image_section_named(finder->image, "__llvm_prf_bits");
    const Section *data = image_section_named(finder->image, "__llvm_prf_data");
    for (uint32_t i = 0; i < records->len; i++) {
        const Record *record = &g_array_index(records, Record, i);
        add(finder, counters, (Label){record->counters, record->counters_size, i, 0, LABEL_RECORD});
        add(finder, data, (Label){record->address, record->size, i, 0, LABEL_RECORD});
        if (record->bitmap_size > 0)
            add(finder, bitmaps, (Label){record->bitmap, record->bitmap_size, i, 0, LABEL_RECORD});
    }
}

static void sort_labels(Finder *finder) {
    guint count = finder->labels->len;
    const Label *labels = (const Label *)finder->labels->data;
    g_autofree Keyed *order = g_new(Keyed, count);
    g_autofree uint32_t *next = g_new0(uint32_t, finder->image->section_count + 1);
    for (guint i = 0; i < count; i++) {
        order[i] = (Keyed){labels[i].start, i};
        next[labels[i].section + 1]++;
    }
    radix_sort(order, count);
    for (uint32_t i = 0; i < finder->image->section_count; i++)
        next[i + 1] += next[i];
    GArray *sorted = g_array_sized_new(FALSE, FALSE, sizeof(Label), count);
    g_array_set_size(sorted, count);
    for (guint i = 0; i < count; i++) {
        const Label *label = &labels[order[i].payload];
        g_array_index(sorted, Label, next[label->section]++) = *label;
    }
    g_array_unref(finder->labels);
    finder->labels = sorted;
}

uint64_t jump_table_target(const Image *image, uint64_t table, Relocation entry) {
    uint64_t target = image_symbol(image, &image->symbols, entry.symbol).address + entry.addend;
    bool is_relative = relocation_kind(image, entry.type).form == FORM_RELATIVE;
    return is_relative ? target - (entry.place - table) : target;
}

/* The extent of each function, by rising start. */
static GArray *function_extents(const Finder *finder) {
    GArray *extents = g_array_new(FALSE, FALSE, sizeof(Keyed));
    for (guint i = 0; i < finder->labels->len; i++) {
        const Label *label = &g_array_index(finder->labels, Label, i);
        Keyed extent = {label->start, label->start + label->size};
        if (label->kind == LABEL_SYMBOL && label->size > 0 &&
            finder->image->sections[label->section].role == ROLE_CODE)
            g_array_append_val(extents, extent);
    }
    radix_sort((Keyed *)extents->data, extents->len);
    return extents;
}

/* An entry for a case that cannot happen leads to the very end of its function. */
static const Keyed *function_around(const GArray *extents, uint64_t target) {
    const Keyed *all = (const Keyed *)extents->data;
    size_t low = 0;
    for (size_t high = extents->len; low < high;) {
        size_t middle = low + ((high - low) / 2);
        if (all[middle].key < target)
            low = middle + 1;
        else
            high = middle;
    }
    return low > 0 && target <= all[low - 1].payload ? &all[low - 1] : NULL;
}

static bool leads_into_code(const Finder *finder, Relocation entry) {
    Symbol symbol = image_symbol(finder->image, &finder->image->symbols, entry.symbol);
    const Section *section = image_section(finder->image, symbol.section);
    RelocationForm form = relocation_kind(finder->image, entry.type).form;
    return symbol.type == STT_SECTION && section && section->role == ROLE_CODE &&
           (form == FORM_RELATIVE || form == FORM_ABSOLUTE);
}

/* The size of the jump table whose first entry is that relocation, or 0 if it is none. A table ends
 * where code refers to the next thing, and all of its entries lead into one function. */
static uint64_t jump_table_size(const Finder *finder, const GArray *extents, const Section *section,
                                size_t index) {
    Relocation entry = relocation_at(section->relocations, index);
    uint64_t start = entry.place;
    uint64_t end = start;
    const Keyed *function =
        function_around(extents, jump_table_target(finder->image, start, entry));
    while (entry.place == end && leads_into_code(finder, entry) &&
           (end == start || !symbols_marks(finder->symbols, finder->image, section, end))) {
        uint64_t target = jump_table_target(finder->image, start, entry);
        if (!function || target <= function->key || target > function->payload)
            return 0;
        end += relocation_kind(finder->image, entry.type).width;
        entry = relocation_at(section->relocations, ++index);
    }
    return end - start;
}

/* It is a pointer to a file's name, the name's length, a line and a column. */
enum {
    LOCATION_SIZE = 24
};

static bool is_location(const Finder *finder, const Section *section, size_t index) {
    Relocation pointer = relocation_at(section->relocations, index);
    if (relocation_kind(finder->image, pointer.type).form != FORM_ABSOLUTE ||
        relocation_at(section->relocations, index + 1).place < pointer.place + LOCATION_SIZE)
        return false;
    Reader fields = section_reader(section, pointer.place + sizeof(uint64_t));
    uint64_t suffix =
        absolute_target(finder->image, section, pointer) + reader_u64(&fields) - strlen(".rs");
    const Section *names = image_section_at(finder->image, suffix);
    return names && reader_u32(&fields) > 0 && reader_u32(&fields) > 0 &&
           bytes_equal(section_bytes(names, suffix, sizeof ".rs"),
                       (Bytes){(const uint8_t *)".rs", sizeof ".rs"});
}

/* Jump tables and locations have no symbols, and change with nearly every edit of their function.
 * Unless they are told apart, they change the unnamed constants around them too. */
static void add_function_data(Finder *finder) {
    g_autoptr(GArray) extents = function_extents(finder);
    for (uint32_t i = 0; i < finder->image->section_count; i++) {
        const Section *section = &finder->image->sections[i];
        if (section->role != ROLE_DATA)
            continue;
        for (size_t k = 0; k < relocation_count(section->relocations); k++) {
            uint64_t place = relocation_at(section->relocations, k).place;
            if (!(symbols_marks(finder->symbols, finder->image, section, place) & MARK_FROM_CODE))
                continue;
            uint64_t size = jump_table_size(finder, extents, section, k);
            if (size > 0)
                add(finder, section, (Label){place, size, 0, 0, LABEL_JUMP_TABLE});
            else if (is_location(finder, section, k))
                add(finder, section, (Label){place, LOCATION_SIZE, 0, 0, LABEL_DESCRIPTOR});
        }
    }
}

/* An exception table names each type through an unnamed pointer among the program's variables. */
static void add_caught_types(Finder *finder, const Section *tables) {
    const Image *image = finder->image;
    for (size_t i = 0; i < relocation_count(tables->relocations); i++) {
        Relocation relocation = relocation_at(tables->relocations, i);
        Symbol symbol = image_symbol(image, &image->symbols, relocation.symbol);
        const Section *section = image_section(image, symbol.section);
        if (symbol.type == STT_SECTION && section && section->role == ROLE_DATA &&
            section->is_mutable)
            add(finder, section,
                (Label){symbol.address + relocation.addend, sizeof(uint64_t), 0, 0,
                        LABEL_DESCRIPTOR});
    }
}

GArray *labels_find(const Image *image, const Symbols *symbols, const GArray *frames,
                    const GArray *records) {
    Finder finder = {image, symbols, g_array_new(FALSE, FALSE, sizeof(Label))};
    for (uint32_t i = 1; i < image->symbols.count; i++)
        add_symbol(&finder, i);
    add_function_data(&finder);
    for (uint32_t i = 0; i < image->section_count; i++)
        if (image->sections[i].role == ROLE_EXCEPTIONS)
            add_caught_types(&finder, &image->sections[i]);
    add_frames(&finder, frames);
    add_records(&finder, records);
    sort_labels(&finder);
    return finder.labels;
}
