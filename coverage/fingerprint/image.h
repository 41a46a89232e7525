/* A linked 64-bit ELF file, as its sections, symbols and relocations. llc has millions of
 * relocations, so they are read in place. All that is here borrows from the file's bytes. */
#pragma once

#include "shared/base/reader.h"

#include <elf.h>

typedef enum {
    ROLE_NONE,    /* not loaded, empty, or a table that the linker makes for the loader */
    ROLE_LINKAGE, /* the GOT and the PLT */
    ROLE_CODE,
    ROLE_DATA,
    ROLE_EXCEPTIONS, /* the functions' exception tables */
    ROLE_ROOT,       /* data that is found by its section, such as .init_array or a linker set */
    ROLE_PROFILE,    /* counters, bitmaps and records */
} SectionRole;

typedef struct {
    const char *name;
    uint32_t type;
    uint32_t link;
    uint32_t info;
    uint64_t flags;
    uint64_t address;
    uint64_t size;
    Bytes bytes;       /* none if it is all zeros, like .bss */
    Bytes relocations; /* those that --emit-relocs kept, by rising place */
    SectionRole role;
    bool is_mutable; /* the program can write to it */
} Section;

typedef struct {
    Bytes entries;
    Bytes names; /* ends with a NUL */
    uint32_t count;
} SymbolTable;

typedef struct {
    Bytes file;
    uint16_t type;
    uint16_t machine;
    uint64_t entry;
    Bytes segments;
    uint64_t tls_address;
    Section *sections;
    uint32_t section_count;
    SymbolTable symbols;
    SymbolTable dynamic_symbols;
    GPtrArray *sorted_copies; /* of relocations that the file has in another order */
} Image;

/* Sets an error that is a lack, as in fingerprints.h, and returns false. */
bool lack(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Fails with a lack unless the file has symbols and relocations, and is for a known machine. */
bool image_read(Image *image, Bytes file, GError **error);
void image_clear(Image *image);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Image, image_clear)

/* Each gives NULL if there is none. A section of thread-local zeros has no address of its own. */
const Section *image_section(const Image *image, uint32_t index);
const Section *image_section_named(const Image *image, const char *name);
const Section *image_section_of_type(const Image *image, uint32_t type);
const Section *image_section_at(const Image *image, uint64_t address);

static inline bool section_holds(const Section *section, uint64_t address) {
    return address - section->address < section->size;
}

/* A reader of the section's bytes that stands at an address. It has failed if that is outside. */
static inline Reader section_reader(const Section *section, uint64_t address) {
    Reader reader = reader_of(section->bytes);
    reader_take(&reader, address - section->address);
    return reader;
}

/* None if they are not all in the file. */
static inline Bytes section_bytes(const Section *section, uint64_t address, uint64_t size) {
    Reader reader = section_reader(section, address);
    return reader_take(&reader, size);
}

typedef struct {
    const char *name;
    uint64_t address; /* for a thread-local variable, that of its first value */
    uint64_t size;
    uint16_t section;
    uint8_t type;
    uint8_t binding;
    uint8_t visibility;
} Symbol;

/* "" if the offset is outside. */
static inline const char *table_name(const SymbolTable *table, uint64_t offset) {
    return offset < table->names.size ? (const char *)table->names.data + offset : "";
}

/* An index past the end gives a nameless undefined symbol. */
static inline Symbol image_symbol(const Image *image, const SymbolTable *table, uint32_t index) {
    Reader reader = reader_of(table->entries);
    reader_take(&reader, (uint64_t)index * sizeof(Elf64_Sym));
    Symbol symbol = {.name = table_name(table, reader_u32(&reader))};
    uint8_t info = reader_u8(&reader);
    symbol.type = ELF64_ST_TYPE(info);
    symbol.binding = ELF64_ST_BIND(info);
    symbol.visibility = ELF64_ST_VISIBILITY(reader_u8(&reader));
    symbol.section = reader_u16(&reader);
    symbol.address = reader_u64(&reader) + (symbol.type == STT_TLS ? image->tls_address : 0);
    symbol.size = reader_u64(&reader);
    return symbol;
}

typedef struct {
    uint64_t place;
    uint32_t type;
    uint32_t symbol;
    uint64_t addend; /* wraps around if it is negative */
} Relocation;

static inline size_t relocation_count(Bytes table) {
    return table.size / sizeof(Elf64_Rela);
}

/* An index past the end gives one of no type at the highest place. */
static inline Relocation relocation_at(Bytes table, size_t index) {
    Reader reader = reader_of(table);
    reader_take(&reader, index * sizeof(Elf64_Rela));
    Relocation relocation;
    relocation.place = reader_u64(&reader);
    relocation.type = reader_u32(&reader);
    relocation.symbol = reader_u32(&reader);
    relocation.addend = reader_u64(&reader);
    return reader.failed ? (Relocation){.place = UINT64_MAX} : relocation;
}

/* The index of the section's first relocation at or after an address. */
size_t section_first_relocation(const Section *section, uint64_t address);

/* How a relocation fills its place, whatever the machine. */
typedef enum {
    FORM_UNKNOWN,
    FORM_NONE,     /* it fills nothing */
    FORM_ABSOLUTE, /* with the address of its target */
    FORM_RELATIVE, /* with the distance from the place to its target */
    FORM_PAGE,     /* with part of an address, which another relocation completes */
    FORM_ACCESS,   /* with the rest of the address that an AArch64 instruction loads or stores */
    FORM_ADDRESS,  /* with the rest of an address that is taken, or an offset from the GOT */
    FORM_BRANCH,   /* with the distance that an AArch64 instruction calls or jumps */
    FORM_SYMBOLIC, /* by way of the GOT or the thread's storage, which needs a real symbol */
} RelocationForm;

typedef struct {
    RelocationForm form;
    uint8_t width;       /* the bytes from its place on that the linker may have written */
    uint8_t access_size; /* for FORM_ACCESS */
} RelocationKind;

RelocationKind relocation_kind(const Image *image, uint32_t type);
