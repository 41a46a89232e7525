#include "coverage/fingerprint/symbols.h"

enum {
    LARGEST_RUNTIME = 128 << 10
};

Bytes plain_name(const char *name) {
    size_t size = strcspn(name, "@");
    const char *suffix = memmem(name, size, ".llvm.", strlen(".llvm."));
    return (Bytes){(const uint8_t *)name, suffix ? (size_t)(suffix - name) : size};
}

static uint8_t flags_of_name(const char *name) {
    static const struct {
        const char *name;
        uint8_t flags;
    } known[] = {
        {"__llvm_profile_reset_counters", SYMBOL_DISCARDS_COUNTS},
        {"__llvm_profile_dump", SYMBOL_DISCARDS_COUNTS},
        {"__TMC_END__", SYMBOL_IS_BOUND},
        {"__bss_start", SYMBOL_IS_BOUND},
        {"_edata", SYMBOL_IS_BOUND},
        {"_end", SYMBOL_IS_BOUND},
        {"__ehdr_start", SYMBOL_IS_BOUND},
        {"__executable_start", SYMBOL_IS_BOUND},
    };
    if (name[0] == '.' || (name[0] == '_' && (name[1] == 'Z' || name[1] == 'R')))
        return 0;
    Bytes plain = plain_name(name);
    for (size_t i = 0; i < G_N_ELEMENTS(known); i++)
        if (bytes_equal(plain, bytes_of_text(known[i].name)))
            return known[i].flags;
    return 0;
}

bool is_section_bound(const char *name) {
    return flags_of_name(name) & SYMBOL_IS_BOUND;
}

static void extend_runtime(Symbols *symbols, const Symbol *function) {
    if (!g_str_has_prefix(function->name, "__llvm_profile_") &&
        !g_str_has_prefix(function->name, "lprof") &&
        strcmp(function->name, "getCurFilenameLength") !=
            0) /* the first that may be left in a program */
        return;
    if (symbols->runtime_end == 0 || function->address < symbols->runtime_start)
        symbols->runtime_start = function->address;
    symbols->runtime_end = MAX(symbols->runtime_end, function->address + function->size);
}

/* A linker that orders functions may have put the program's own among those of the runtime. */
static bool is_runtime_alone(const Symbols *symbols, const Image *image) {
    const Section *code = image_section_at(image, symbols->runtime_start);
    if (!code || symbols->runtime_end - symbols->runtime_start > LARGEST_RUNTIME)
        return false;
    for (size_t i = section_first_relocation(code, symbols->runtime_start);; i++) {
        Relocation relocation = relocation_at(code->relocations, i);
        if (relocation.place >= symbols->runtime_end)
            return true;
        Symbol symbol = image_symbol(image, &image->symbols, relocation.symbol);
        const Section *target = image_section(image, symbol.section);
        if (target && target->role == ROLE_PROFILE && symbol.type != STT_NOTYPE)
            return false;
    }
}

/* An object file's private symbols follow the symbol that names the file. A symbol that the linker
 * made local may stand anywhere: lld leaves it hidden, GNU ld puts it after a file without a name,
 * and gold puts it after the last file. */
static void read_symbols(Symbols *symbols, const Image *image) {
    uint32_t unit = 0;
    for (uint32_t i = 0; i < image->symbols.count; i++) {
        Symbol symbol = image_symbol(image, &image->symbols, i);
        const Section *section = image_section(image, symbol.section);
        if (symbol.type == STT_FILE) {
            unit = *symbol.name ? i : 0;
        } else if (symbol.type == STT_SECTION) {
            symbols->flags[i] = SYMBOL_IS_SECTION;
        } else if (!section || (section->role >= ROLE_CODE && section->role != ROLE_PROFILE)) {
            symbols->flags[i] = flags_of_name(symbol.name);
            if (symbol.binding == STB_LOCAL && symbol.visibility == STV_DEFAULT)
                symbols->units[i] = unit;
            if (section && symbol.type == STT_FUNC)
                extend_runtime(symbols, &symbol);
            if (section && symbol.size == sizeof(uint64_t) &&
                strcmp(symbol.name, "__llvm_profile_raw_version") == 0) {
                Reader word = section_reader(section, symbol.address);
                symbols->version_word = reader_u64(&word);
            }
        }
    }
    if (image_section_named(image, ".note.gnu.gold-version"))
        for (uint32_t i = unit; i < image->symbols.count; i++)
            symbols->units[i] = 0;
}

uint64_t absolute_target(const Image *image, const Section *section, Relocation relocation) {
    Reader place = section_reader(section, relocation.place);
    uint64_t written = reader_number(&place, relocation_kind(image, relocation.type).width);
    return written ? written
                   : image_symbol(image, &image->symbols, relocation.symbol).address +
                         relocation.addend;
}

static void mark_target(Symbols *symbols, const Image *image, const Section *section,
                        Relocation relocation) {
    Symbol symbol = image_symbol(image, &image->symbols, relocation.symbol);
    const Section *target = image_section(image, symbol.section);
    if (!target || !symbols->marks[symbol.section])
        return;
    uint64_t address = symbol.address + relocation.addend;
    unsigned marks = section->role == ROLE_CODE ? MARK_FROM_CODE : 0;
    RelocationForm form = relocation_kind(image, relocation.type).form;
    if (form == FORM_ABSOLUTE)
        address = absolute_target(image, section, relocation);
    if (form == FORM_RELATIVE && section->role == ROLE_CODE)
        address += sizeof(uint32_t); /* right for `lea`, whose distance is its last part */
    else if (form != FORM_RELATIVE ||
             (symbols_marks(symbols, image, section, relocation.place) & MARK_FROM_CODE))
        marks |= MARK_ABSOLUTE; /* so is the first entry of a table of distances, in effect */
    uint64_t offset = address - target->address;
    if (offset < target->bytes.size)
        symbols->marks[symbol.section][offset / 4] |= (uint8_t)(marks << (offset % 4 * 2));
}

static void read_relocations(Symbols *symbols, const Image *image, const Section *section) {
    for (size_t i = 0; i < relocation_count(section->relocations); i++) {
        Relocation relocation = relocation_at(section->relocations, i);
        if (relocation.symbol >= image->symbols.count)
            continue;
        symbols->flags[relocation.symbol] |= SYMBOL_IS_NAMED;
        if (symbols->flags[relocation.symbol] & SYMBOL_IS_SECTION)
            mark_target(symbols, image, section, relocation);
    }
}

void symbols_read(Symbols *symbols, const Image *image) {
    *symbols = (Symbols){.flags = g_new0(uint8_t, image->symbols.count),
                         .units = g_new0(uint32_t, image->symbols.count),
                         .marks = g_new0(uint8_t *, image->section_count),
                         .section_count = image->section_count};
    read_symbols(symbols, image);
    if (!is_runtime_alone(symbols, image))
        symbols->runtime_start = symbols->runtime_end = 0;
    for (uint32_t i = 0; i < image->section_count; i++)
        if (image->sections[i].role == ROLE_DATA && !image->sections[i].is_mutable)
            symbols->marks[i] = g_malloc0((image->sections[i].bytes.size / 4) + 1);
    for (uint32_t i = 0; i < image->section_count; i++)
        if (image->sections[i].role == ROLE_CODE)
            read_relocations(symbols, image, &image->sections[i]);
    for (uint32_t i = 0; i < image->section_count; i++)
        if (image->sections[i].role != ROLE_CODE)
            read_relocations(symbols, image, &image->sections[i]);
}

void symbols_clear(Symbols *symbols) {
    for (uint32_t i = 0; i < symbols->section_count; i++)
        g_free(symbols->marks[i]);
    g_free(symbols->marks);
    g_free(symbols->units);
    g_free(symbols->flags);
}

unsigned symbols_marks(const Symbols *symbols, const Image *image, const Section *section,
                       uint64_t address) {
    const uint8_t *marks = symbols->marks[section - image->sections];
    uint64_t offset = address - section->address;
    return marks && offset < section->bytes.size ? (marks[offset / 4] >> (offset % 4 * 2)) & 3 : 0;
}
