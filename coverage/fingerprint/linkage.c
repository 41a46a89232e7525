#include "coverage/fingerprint/linkage.h"

#include "coverage/fingerprint/mix.h"
#include "coverage/fingerprint/symbols.h"
#include "shared/profile/format.h"

enum {
    VERSION_NUMBER = 0x7fff, /* the other bit says that a version is not the default one */
};

static Reader reader_of_type(const Image *image, uint32_t type) {
    const Section *section = image_section_of_type(image, type);
    return reader_of(section ? section->bytes : (Bytes){0});
}

static uint64_t hash_name(const Image *image, uint64_t offset) {
    return hash_text(table_name(&image->dynamic_symbols, offset));
}

static Entrance *add_entrance(Linkage *linkage, const Image *image, uint64_t why,
                              uint64_t address) {
    Entrance entrance = {why, image_section_at(image, address), address};
    g_array_append_val(linkage->entrances, entrance);
    return &g_array_index(linkage->entrances, Entrance, linkage->entrances->len - 1);
}

static void read_segments(Linkage *linkage, const Image *image) {
    for (Reader reader = reader_of(image->segments); reader_left(&reader) > 0;) {
        Reader segment = reader_of(reader_take(&reader, sizeof(Elf64_Phdr)));
        uint32_t type = reader_u32(&segment);
        uint32_t flags = reader_u32(&segment);
        reader_seek(&segment, offsetof(Elf64_Phdr, p_memsz));
        if (type == PT_GNU_STACK)
            linkage->hash = mix3(linkage->hash, flags, reader_u64(&segment));
        else if (type == PT_GNU_RELRO || type == PT_GNU_EH_FRAME)
            linkage->hash = mix(linkage->hash, type);
    }
}

static void read_dynamic_section(Linkage *linkage, const Image *image) {
    for (Reader reader = reader_of_type(image, SHT_DYNAMIC); reader_left(&reader) > 0;) {
        uint64_t tag = reader_u64(&reader);
        uint64_t value = reader_u64(&reader);
        switch (tag) {
        case DT_NEEDED:
        case DT_SONAME:
        case DT_RPATH:
        case DT_RUNPATH:
        case DT_AUDIT:
        case DT_DEPAUDIT:
        case DT_AUXILIARY:
        case DT_FILTER:
            linkage->hash = mix3(linkage->hash, tag, hash_name(image, value));
            break;
        case DT_FLAGS:
        case DT_FLAGS_1:
        case DT_SYMBOLIC:
        case DT_BIND_NOW:
        case DT_TEXTREL:
            linkage->hash = mix3(linkage->hash, tag, value);
            break;
        case DT_INIT:
        case DT_FINI:
            add_entrance(linkage, image, tag, value);
            break;
        default: /* the address or the size of a table that is read in its own right */
            break;
        }
    }
}

/* Goes to the next entry of a chain. Returns false at its end. */
static bool follow(Reader *reader, uint64_t *offset, uint32_t distance) {
    *offset += distance;
    reader_seek(reader, *offset);
    return distance != 0 && !reader->failed;
}

static void read_needed_versions(Linkage *linkage, const Image *image, uint64_t *versions) {
    Reader reader = reader_of_type(image, SHT_GNU_verneed);
    uint64_t sum = 0;
    size_t most = reader_left(&reader) / sizeof(Elf64_Vernaux);
    uint64_t library_at = 0;
    for (bool more = most > 0; more;) {
        reader_u32(&reader);
        uint64_t library = hash_name(image, reader_u32(&reader));
        uint32_t to_version = reader_u32(&reader);
        uint32_t to_library = reader_u32(&reader);
        for (uint64_t at = library_at; most > 0 && follow(&reader, &at, to_version); most--) {
            reader_u32(&reader);
            uint16_t flags = reader_u16(&reader);
            uint16_t number = reader_u16(&reader) & VERSION_NUMBER;
            versions[number] = mix3(library, flags, hash_name(image, reader_u32(&reader)));
            sum += versions[number];
            to_version = reader_u32(&reader);
        }
        more = follow(&reader, &library_at, to_library);
    }
    linkage->hash = mix(linkage->hash, sum);
}

static void read_defined_versions(Linkage *linkage, const Image *image, uint64_t *versions) {
    Reader reader = reader_of_type(image, SHT_GNU_verdef);
    uint64_t at = 0;
    for (bool more = reader_left(&reader) > 0; more;) {
        reader_u32(&reader);
        uint16_t number = reader_u16(&reader) & VERSION_NUMBER;
        reader_seek(&reader, at + offsetof(Elf64_Verdef, vd_aux));
        uint32_t to_name = reader_u32(&reader);
        uint32_t to_next = reader_u32(&reader);
        reader_seek(&reader, at + to_name);
        uint64_t name = hash_name(image, reader_u32(&reader));
        if (number > VER_NDX_GLOBAL) {
            versions[number] = name;
            linkage->hash = mix(linkage->hash, name);
        }
        more = follow(&reader, &at, to_next);
    }
}

/* Any export can be reached by name, and can take the place of another module's symbol. An import
 * matters only to the code that uses it, unless it can keep the module from loading. That is so in
 * a library, whose imports the linker does not check unless they have a version. */
static void read_symbols(Linkage *linkage, const Image *image) {
    g_autofree uint64_t *versions = g_new0(uint64_t, VERSION_NUMBER + 1);
    read_needed_versions(linkage, image, versions);
    read_defined_versions(linkage, image, versions);
    bool is_library = !image_section_named(image, ".interp");
    Reader numbers = reader_of_type(image, SHT_GNU_versym);
    reader_u16(&numbers);
    uint64_t unchecked = 0;
    for (uint32_t i = 1; i < image->dynamic_symbols.count; i++) {
        Symbol symbol = image_symbol(image, &image->dynamic_symbols, i);
        uint16_t number = reader_u16(&numbers);
        uint64_t version = versions[number & VERSION_NUMBER];
        uint64_t name = hash_text(symbol.name);
        if (symbol.section == SHN_UNDEF) {
            uint64_t others =
                GPOINTER_TO_SIZE(g_hash_table_lookup(linkage->versions, hash_key(name)));
            g_hash_table_insert(linkage->versions, hash_key(name), hash_key(others + version));
            if (symbol.address != 0)
                g_hash_table_insert(linkage->stubs, hash_key(symbol.address),
                                    hash_key(mix(name, version)));
            if (is_library && version == 0 && symbol.binding != STB_WEAK)
                unchecked += name;
        } else if (symbol.binding != STB_LOCAL) {
            uint64_t traits = (number & ~VERSION_NUMBER) | (symbol.type << 8) |
                              (symbol.binding << 4) | symbol.visibility;
            uint64_t why = mix3(name, version, traits);
            if (symbol.section == SHN_ABS)
                why = mix(why, symbol.address);
            bool is_bound = symbol.size == 0 && is_section_bound(symbol.name);
            add_entrance(linkage, image, why, symbol.address)->section =
                is_bound ? NULL : image_section(image, symbol.section);
        }
    }
    linkage->hash = mix(linkage->hash, unchecked);
}

static void read_relocations(Linkage *linkage, const Image *image, Bytes table) {
    uint32_t chosen = image->machine == EM_X86_64 ? R_X86_64_IRELATIVE : R_AARCH64_IRELATIVE;
    for (size_t i = 0; i < relocation_count(table); i++) {
        Relocation relocation = relocation_at(table, i);
        if (relocation.type == chosen)
            add_entrance(linkage, image, chosen, relocation.addend);
        if (relocation.symbol == 0)
            continue;
        Symbol symbol = image_symbol(image, &image->dynamic_symbols, relocation.symbol);
        if (symbol.section != SHN_UNDEF)
            g_hash_table_add(linkage->looked_up, hash_key(symbol.address));
    }
}

void linkage_read(Linkage *linkage, const Image *image) {
    *linkage = (Linkage){.hash = mix(image->type, image->machine),
                         .entrances = g_array_new(FALSE, FALSE, sizeof(Entrance)),
                         .versions = g_hash_table_new(NULL, NULL),
                         .stubs = g_hash_table_new(NULL, NULL),
                         .looked_up = g_hash_table_new(NULL, NULL)};
    if (image->entry != 0)
        add_entrance(linkage, image, 0, image->entry);
    read_segments(linkage, image);
    read_dynamic_section(linkage, image);
    read_symbols(linkage, image);
    for (uint32_t i = 0; i < image->section_count; i++)
        if (image->sections[i].type == SHT_RELA && (image->sections[i].flags & SHF_ALLOC))
            read_relocations(linkage, image, image->sections[i].bytes);
}

void linkage_clear(Linkage *linkage) {
    g_clear_pointer(&linkage->entrances, g_array_unref);
    g_clear_pointer(&linkage->versions, g_hash_table_unref);
    g_clear_pointer(&linkage->stubs, g_hash_table_unref);
    g_clear_pointer(&linkage->looked_up, g_hash_table_unref);
}

uint64_t linkage_import(const Linkage *linkage, const Symbol *symbol) {
    uint64_t name = hash_bytes(plain_name(symbol->name));
    return mix3(name, symbol->binding,
                GPOINTER_TO_SIZE(g_hash_table_lookup(linkage->versions, hash_key(name))));
}

uint64_t linkage_import_at(const Linkage *linkage, uint64_t address) {
    return GPOINTER_TO_SIZE(g_hash_table_lookup(linkage->stubs, hash_key(address)));
}

bool linkage_is_looked_up(const Linkage *linkage, const Symbol *symbol) {
    return symbol->binding != STB_LOCAL &&
           g_hash_table_contains(linkage->looked_up, hash_key(symbol->address));
}
