#include "coverage/fingerprint/image.h"

#include "shared/base/error.h"
#include "shared/base/writer.h"
#include "shared/profile/radix_sort.h"

enum {
    SECTION_LIMIT = 4096,
    SECTION_TYPE_COMPACT_RELOCATIONS = 0x40000014,
};

/* No process has addresses beyond this, so sums of addresses and sizes cannot overflow. */
#define ADDRESS_LIMIT (UINT64_C(1) << 56)

bool lack(GError **error, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_propagate_error(error, g_error_new_valist(COVFARM_ERROR, ERROR_INVALID, format, arguments));
    va_end(arguments);
    return false;
}

static bool damaged(GError **error) {
    return lack(error, "it is damaged or cut short");
}

static Bytes part_of(Reader *file, uint64_t offset, uint64_t count, size_t item_size) {
    reader_seek(file, offset);
    return reader_take_array(file, count, item_size);
}

static SymbolTable strings_of(const Section *section) {
    Bytes names = section ? section->bytes : (Bytes){0};
    return (SymbolTable){.names = names.size && !names.data[names.size - 1] ? names : (Bytes){0}};
}

static SymbolTable symbols_of(const Image *image, uint32_t type) {
    const Section *section = image_section_of_type(image, type);
    if (!section)
        return (SymbolTable){0};
    SymbolTable table = strings_of(image_section(image, section->link));
    table.entries = section->bytes;
    table.count = (uint32_t)MIN(section->bytes.size / sizeof(Elf64_Sym), INT32_MAX);
    return table;
}

/* Whether the name is one of the stems, alone or followed by a dot. */
static bool is_among(const char *name, const char *const *stems) {
    for (; *stems; stems++) {
        size_t length = strlen(*stems);
        if (strncmp(name, *stems, length) == 0 && (!name[length] || name[length] == '.'))
            return true;
    }
    return false;
}

#define IS_AMONG(name, ...) is_among(name, (const char *const[]){__VA_ARGS__, NULL})

static SectionRole role_of(const Section *section) {
    const char *name = section->name;
    if (!(section->flags & SHF_ALLOC) || section->size == 0)
        return ROLE_NONE;
    if (IS_AMONG(name, ".got", ".plt", ".iplt", ".igot"))
        return ROLE_LINKAGE;
    if (IS_AMONG(name, "__llvm_prf_cnts", "__llvm_prf_bits", "__llvm_prf_data"))
        return ROLE_PROFILE;
    if (g_str_has_prefix(name, "__llvm_prf_") ||
        IS_AMONG(name, ".eh_frame", ".eh_frame_hdr", ".sframe", ".relro_padding",
                 ".note.gnu.build-id", ".dynamic", ".dynsym", ".dynstr", ".hash", ".gnu.hash",
                 ".gnu.version", ".gnu.version_r", ".gnu.version_d", ".rela", ".relr"))
        return ROLE_NONE;
    if (section->flags & SHF_EXECINSTR)
        return ROLE_CODE;
    if (IS_AMONG(name, ".gcc_except_table"))
        return ROLE_EXCEPTIONS;
    return IS_AMONG(name, ".rodata", ".data", ".bss", ".tdata", ".tbss", ".lrodata", ".ldata",
                    ".lbss", ".dynbss")
               ? ROLE_DATA
               : ROLE_ROOT;
}

static bool read_sections(Image *image, Bytes headers, uint32_t names_index, GError **error) {
    image->sections = g_new0(Section, image->section_count);
    g_autofree uint32_t *name_offsets = g_new(uint32_t, image->section_count);
    Reader reader = reader_of(headers);
    Reader file = reader_of(image->file);
    uint64_t stored = 0;
    for (uint32_t i = 0; i < image->section_count; i++) {
        Section *section = &image->sections[i];
        name_offsets[i] = reader_u32(&reader);
        section->type = reader_u32(&reader);
        section->flags = reader_u64(&reader);
        section->address = reader_u64(&reader);
        uint64_t offset = reader_u64(&reader);
        section->size = reader_u64(&reader);
        section->link = reader_u32(&reader);
        section->info = reader_u32(&reader);
        reader_take(&reader, 2 * sizeof(uint64_t));
        if (section->type != SHT_NOBITS)
            section->bytes = part_of(&file, offset, section->size, 1);
        stored += section->bytes.size;
        if (file.failed || stored > image->file.size || section->address > ADDRESS_LIMIT ||
            section->size > ADDRESS_LIMIT)
            return damaged(error);
    }
    SymbolTable names = strings_of(image_section(image, names_index));
    for (uint32_t i = 0; i < image->section_count; i++) {
        Section *section = &image->sections[i];
        section->name = table_name(&names, name_offsets[i]);
        section->role = role_of(section);
        section->is_mutable =
            (section->flags & SHF_WRITE) && !IS_AMONG(section->name, ".data.rel.ro");
        if (section->role == ROLE_CODE && section->type == SHT_NOBITS)
            return lack(error, "it is a debug file, which has no code");
    }
    return true;
}

static Bytes sorted_relocations(Image *image, Bytes table) {
    size_t count = relocation_count(table);
    size_t ordered = 1;
    while (ordered < count &&
           relocation_at(table, ordered - 1).place <= relocation_at(table, ordered).place)
        ordered++;
    if (ordered >= count)
        return table;
    g_autofree Keyed *order = g_new(Keyed, count);
    for (size_t i = 0; i < count; i++)
        order[i] = (Keyed){relocation_at(table, i).place, i};
    radix_sort(order, count);
    uint8_t *copy = g_malloc_n(count, sizeof(Elf64_Rela));
    g_ptr_array_add(image->sorted_copies, copy);
    for (size_t i = 0; i < count; i++)
        memcpy(copy + (i * sizeof(Elf64_Rela)),
               table.data + (order[i].payload * sizeof(Elf64_Rela)), sizeof(Elf64_Rela));
    return (Bytes){copy, count * sizeof(Elf64_Rela)};
}

static bool attach_relocations(Image *image, GError **error) {
    bool code_has_some = false;
    for (uint32_t i = 0; i < image->section_count; i++) {
        const Section *table = &image->sections[i];
        if ((table->flags & SHF_ALLOC) || table->info >= image->section_count)
            continue;
        Section *target = &image->sections[table->info];
        if (target->role < ROLE_CODE || target->role == ROLE_PROFILE)
            continue;
        if (table->type == SHT_REL || table->type == SECTION_TYPE_COMPACT_RELOCATIONS)
            return lack(error, "it has compact relocations; compile without -Wa,--crel");
        if (table->type != SHT_RELA)
            continue;
        if (target->relocations.size > 0)
            return lack(error, "it has two tables of relocations for one section");
        target->relocations = sorted_relocations(image, table->bytes);
        code_has_some |= target->role == ROLE_CODE && table->size > 0;
    }
    return code_has_some || lack(error, "it has no relocations; link with -Wl,--emit-relocs "
                                        "(rustc: -C link-arg=-Wl,--emit-relocs)");
}

static uint64_t find_tls_address(Bytes segments) {
    for (Reader reader = reader_of(segments); reader_left(&reader) > 0;) {
        Reader segment = reader_of(reader_take(&reader, sizeof(Elf64_Phdr)));
        if (reader_u32(&segment) == PT_TLS) {
            reader_seek(&segment, offsetof(Elf64_Phdr, p_vaddr));
            return reader_u64(&segment);
        }
    }
    return 0;
}

static uint64_t header_field(Reader *file, size_t offset, size_t width) {
    reader_seek(file, offset);
    return reader_number(file, width);
}

#define HEADER_FIELD(file, name)                                                                   \
    header_field(file, offsetof(Elf64_Ehdr, name), sizeof((Elf64_Ehdr){0}.name))

bool image_read(Image *image, Bytes file, GError **error) {
    *image = (Image){.file = file, .sorted_copies = g_ptr_array_new_with_free_func(g_free)};
    Reader reader = reader_of(file);
    if (!bytes_equal(reader_take(&reader, SELFMAG), bytes_of_text(ELFMAG)))
        return lack(error, "it is not an ELF file");
    bool is_little_64 = reader_u8(&reader) == ELFCLASS64 && reader_u8(&reader) == ELFDATA2LSB;
    image->type = (uint16_t)HEADER_FIELD(&reader, e_type);
    image->machine = (uint16_t)HEADER_FIELD(&reader, e_machine);
    if (!is_little_64 || (image->machine != EM_X86_64 && image->machine != EM_AARCH64))
        return lack(error, "it is built for a machine other than x86-64 and AArch64");
    if (image->type != ET_EXEC && image->type != ET_DYN)
        return lack(error, "it is not a linked program or library");
    image->entry = HEADER_FIELD(&reader, e_entry);
    uint64_t segments = HEADER_FIELD(&reader, e_phoff);
    uint64_t sections = HEADER_FIELD(&reader, e_shoff);
    uint64_t segment_count = HEADER_FIELD(&reader, e_phnum);
    uint32_t section_count = (uint32_t)HEADER_FIELD(&reader, e_shnum);
    uint32_t names_index = (uint32_t)HEADER_FIELD(&reader, e_shstrndx);
    if (section_count > SECTION_LIMIT || (section_count == 0 && sections != 0))
        return lack(error, "it has more than %d sections", SECTION_LIMIT);
    image->segments = part_of(&reader, segments, segment_count, sizeof(Elf64_Phdr));
    Bytes headers = part_of(&reader, sections, section_count, sizeof(Elf64_Shdr));
    if (reader.failed)
        return damaged(error);
    image->section_count = section_count;
    if (!read_sections(image, headers, names_index, error))
        return false;
    image->tls_address = find_tls_address(image->segments);
    image->symbols = symbols_of(image, SHT_SYMTAB);
    image->dynamic_symbols = symbols_of(image, SHT_DYNSYM);
    if (image->symbols.count == 0)
        return lack(error, "it is stripped; link with -Wl,--emit-relocs and keep its symbols");
    return attach_relocations(image, error);
}

void image_clear(Image *image) {
    g_clear_pointer(&image->sections, g_free);
    g_clear_pointer(&image->sorted_copies, g_ptr_array_unref);
}

const Section *image_section(const Image *image, uint32_t index) {
    return index != SHN_UNDEF && index < image->section_count ? &image->sections[index] : NULL;
}

const Section *image_section_named(const Image *image, const char *name) {
    for (uint32_t i = 1; i < image->section_count; i++)
        if (image->sections[i].size > 0 && strcmp(image->sections[i].name, name) == 0)
            return &image->sections[i];
    return NULL;
}

const Section *image_section_of_type(const Image *image, uint32_t type) {
    for (uint32_t i = 1; i < image->section_count; i++)
        if (image->sections[i].type == type)
            return &image->sections[i];
    return NULL;
}

const Section *image_section_at(const Image *image, uint64_t address) {
    for (uint32_t i = 1; i < image->section_count; i++) {
        const Section *section = &image->sections[i];
        if (section_holds(section, address) && (section->flags & SHF_ALLOC) &&
            !((section->flags & SHF_TLS) && section->type == SHT_NOBITS))
            return section;
    }
    return NULL;
}

size_t section_first_relocation(const Section *section, uint64_t address) {
    size_t low = 0;
    for (size_t high = relocation_count(section->relocations); low < high;) {
        size_t middle = low + ((high - low) / 2);
        if (relocation_at(section->relocations, middle).place < address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static RelocationKind x86_kind(uint32_t type) {
    static const RelocationKind kinds[] = {
        [R_X86_64_NONE] = {FORM_NONE, 0, 0},
        [R_X86_64_64] = {FORM_ABSOLUTE, 8, 0},
        [R_X86_64_32] = {FORM_ABSOLUTE, 4, 0},
        [R_X86_64_32S] = {FORM_ABSOLUTE, 4, 0},
        [R_X86_64_PC32] = {FORM_RELATIVE, 4, 0},
        [R_X86_64_PLT32] = {FORM_RELATIVE, 4, 0},
        [R_X86_64_PC64] = {FORM_RELATIVE, 8, 0},
        [R_X86_64_GOTOFF64] = {FORM_ADDRESS, 8, 0},
        [R_X86_64_GOTPCREL] = {FORM_SYMBOLIC, 4, 0},
        [R_X86_64_GOTPCRELX] = {FORM_SYMBOLIC, 4, 0},
        [R_X86_64_REX_GOTPCRELX] = {FORM_SYMBOLIC, 4, 0},
        [R_X86_64_GOTPC32] = {FORM_SYMBOLIC, 4, 0},
        [R_X86_64_GOT64] = {FORM_SYMBOLIC, 8, 0},
        [R_X86_64_GOTPC64] = {FORM_SYMBOLIC, 8, 0},
        [R_X86_64_GOTPCREL64] = {FORM_SYMBOLIC, 8, 0},
        [R_X86_64_PLTOFF64] = {FORM_SYMBOLIC, 8, 0},
        /* The linker rewrites these two together with the call that follows. */
        [R_X86_64_TLSGD] = {FORM_SYMBOLIC, 12, 0},
        [R_X86_64_TLSLD] = {FORM_SYMBOLIC, 9, 0},
        [R_X86_64_DTPOFF32] = {FORM_SYMBOLIC, 4, 0},
        [R_X86_64_DTPOFF64] = {FORM_SYMBOLIC, 8, 0},
        [R_X86_64_GOTTPOFF] = {FORM_SYMBOLIC, 4, 0},
        [R_X86_64_TPOFF32] = {FORM_SYMBOLIC, 4, 0},
        [R_X86_64_TPOFF64] = {FORM_SYMBOLIC, 8, 0},
        [R_X86_64_GOTPC32_TLSDESC] = {FORM_SYMBOLIC, 4, 0},
        [R_X86_64_TLSDESC_CALL] = {FORM_NONE, 0, 0},
    };
    return type < G_N_ELEMENTS(kinds) ? kinds[type] : (RelocationKind){0};
}

static RelocationKind aarch64_kind(uint32_t type) {
    enum {
        PLT32 = 314,
        GOTPCREL32 = 315,
    };
    switch (type) {
    case R_AARCH64_NONE:
        return (RelocationKind){FORM_NONE, 0, 0};
    case R_AARCH64_ABS64:
        return (RelocationKind){FORM_ABSOLUTE, 8, 0};
    case R_AARCH64_ABS32:
        return (RelocationKind){FORM_ABSOLUTE, 4, 0};
    case R_AARCH64_PREL64:
        return (RelocationKind){FORM_RELATIVE, 8, 0};
    case R_AARCH64_PREL32:
    case PLT32:
        return (RelocationKind){FORM_RELATIVE, 4, 0};
    case R_AARCH64_ADR_PREL_PG_HI21:
    case R_AARCH64_ADR_PREL_PG_HI21_NC:
        return (RelocationKind){FORM_PAGE, 4, 0};
    case R_AARCH64_LDST8_ABS_LO12_NC:
        return (RelocationKind){FORM_ACCESS, 4, 1};
    case R_AARCH64_LDST16_ABS_LO12_NC:
        return (RelocationKind){FORM_ACCESS, 4, 2};
    case R_AARCH64_LDST32_ABS_LO12_NC:
        return (RelocationKind){FORM_ACCESS, 4, 4};
    case R_AARCH64_LDST64_ABS_LO12_NC:
        return (RelocationKind){FORM_ACCESS, 4, 8};
    case R_AARCH64_LDST128_ABS_LO12_NC:
    case R_AARCH64_LD_PREL_LO19:
        return (RelocationKind){FORM_ACCESS, 4, 16};
    case R_AARCH64_MOVW_UABS_G0 ... R_AARCH64_MOVW_UABS_G3:
    case R_AARCH64_ADR_PREL_LO21:
    case R_AARCH64_ADD_ABS_LO12_NC:
        return (RelocationKind){FORM_ADDRESS, 4, 0};
    case R_AARCH64_TSTBR14:
    case R_AARCH64_CONDBR19:
    case R_AARCH64_JUMP26:
    case R_AARCH64_CALL26:
        return (RelocationKind){FORM_BRANCH, 4, 0};
    case R_AARCH64_GOT_LD_PREL19 ... R_AARCH64_LD64_GOTPAGE_LO15:
    case GOTPCREL32:
    case R_AARCH64_TLSGD_ADR_PREL21 ... R_AARCH64_TLSLD_LDST128_DTPREL_LO12_NC:
        return (RelocationKind){FORM_SYMBOLIC, 4, 0};
    default:
        return (RelocationKind){0};
    }
}

RelocationKind relocation_kind(const Image *image, uint32_t type) {
    return image->machine == EM_X86_64 ? x86_kind(type) : aarch64_kind(type);
}
