#include "shared/binary/binary.h"

#include "shared/base/error.h"
#include "shared/base/hash.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <gelf.h>
#include <sys/mman.h>
#include <unistd.h>

struct Binary {
    Elf *elf;
    char *path;
    char *build_id;
    BinaryFacts facts;
};

bool binary_has_magic(Bytes file) {
    return file.size >= SELFMAG && memcmp(file.data, ELFMAG, SELFMAG) == 0;
}

static Bytes bytes_of_section(Elf_Scn *section) {
    const Elf_Data *data = section ? elf_rawdata(section, NULL) : NULL;
    return data && data->d_buf ? (Bytes){data->d_buf, data->d_size} : (Bytes){0};
}

BinarySection binary_section(Binary *binary, const char *name) {
    size_t names;
    if (elf_getshdrstrndx(binary->elf, &names) != 0)
        return (BinarySection){0};
    for (Elf_Scn *section = NULL; (section = elf_nextscn(binary->elf, section));) {
        GElf_Shdr header;
        if (gelf_getshdr(section, &header) && header.sh_size > 0 &&
            g_strcmp0(elf_strptr(binary->elf, names, header.sh_name), name) == 0)
            return (BinarySection){header.sh_addr, header.sh_size, bytes_of_section(section)};
    }
    return (BinarySection){0};
}

static Bytes bytes_of_symbol(Elf *elf, const GElf_Sym *symbol) {
    Elf_Scn *section = elf_getscn(elf, symbol->st_shndx);
    GElf_Shdr header;
    if (!section || !gelf_getshdr(section, &header))
        return (Bytes){0};
    Reader reader = reader_of(bytes_of_section(section));
    reader_seek(&reader, symbol->st_value - header.sh_addr);
    return reader_take(&reader, symbol->st_size);
}

Bytes binary_symbol(Binary *binary, const char *name) {
    for (Elf_Scn *section = NULL; (section = elf_nextscn(binary->elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header) ||
            (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM))
            continue;
        Elf_Data *table = elf_getdata(section, NULL);
        GElf_Sym symbol;
        for (int i = 0; gelf_getsym(table, i, &symbol); i++)
            if (GELF_ST_TYPE(symbol.st_info) == STT_OBJECT && symbol.st_shndx != SHN_UNDEF &&
                g_strcmp0(elf_strptr(binary->elf, header.sh_link, symbol.st_name), name) == 0)
                return bytes_of_symbol(binary->elf, &symbol);
    }
    return (Bytes){0};
}

char *binary_profile_name(Binary *binary) {
    Bytes name = binary_symbol(binary, "__llvm_profile_filename");
    return name.size > 0 && name.data[0] ? g_strndup((const char *)name.data, name.size) : NULL;
}

static bool needs_loader(Binary *binary) {
    size_t pointer_size = binary->facts.pointer_size;
    Reader entries = reader_of(binary_section(binary, ".dynamic").bytes);
    while (reader_left(&entries) > 0) {
        if (reader_number(&entries, pointer_size) == DT_NEEDED)
            return true;
        reader_number(&entries, pointer_size);
    }
    return binary_section(binary, ".interp").size > 0;
}

static bool has_section(Binary *binary, const char *name) {
    return binary_section(binary, name).size > 0;
}

static void gather_facts(Binary *binary, const GElf_Ehdr *header) {
    const void *id = NULL;
    ssize_t id_size = dwelf_elf_gnu_build_id(binary->elf, &id);
    binary->build_id = build_id_text((Bytes){id, (size_t)MAX(id_size, 0)});

    BinaryFacts *facts = &binary->facts;
    facts->path = binary->path;
    facts->build_id = binary->build_id;
    facts->pointer_size = header->e_ident[EI_CLASS] == ELFCLASS32 ? 4 : 8;
    facts->is_linked = header->e_type == ET_EXEC || header->e_type == ET_DYN;
    facts->is_static = !needs_loader(binary);
    facts->is_instrumented = has_section(binary, "__llvm_prf_cnts");
    facts->has_coverage_mapping = has_section(binary, "__llvm_covmap");
    if (has_section(binary, "__llvm_covdata"))
        facts->correlation = CORRELATION_BINARY;
    else if (facts->is_instrumented && !has_section(binary, "__llvm_prf_data"))
        facts->correlation = CORRELATION_DEBUG_INFO;
}

Binary *binary_open(const char *path, GError **error) {
    static gsize ready;
    if (g_once_init_enter(&ready))
        g_once_init_leave(&ready, elf_version(EV_CURRENT));

    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0) {
        fail_errno(error, "cannot read %s", path);
        return NULL;
    }
    g_autoptr(Binary) binary = g_new0(Binary, 1);
    binary->path = g_strdup(path);
    binary->elf = elf_begin(descriptor, ELF_C_READ_MMAP, NULL);
    if (binary->elf)
        elf_cntl(binary->elf, ELF_C_FDDONE);
    close(descriptor);

    GElf_Ehdr header;
    size_t sections = 0;
    if (!binary->elf || !gelf_getehdr(binary->elf, &header) ||
        header.e_ident[EI_DATA] != ELFDATA2LSB) {
        fail(error, ERROR_INVALID, "%s is not a little-endian ELF executable or library", path);
        return NULL;
    }
    if (header.e_shoff != 0 && (elf_getshdrnum(binary->elf, &sections) != 0 || sections == 0)) {
        fail(error, ERROR_FAILED, "%s is cut short: its table of sections is missing", path);
        return NULL;
    }
    gather_facts(binary, &header);
    return g_steal_pointer(&binary);
}

void binary_free(Binary *binary) {
    if (!binary)
        return;
    elf_end(binary->elf);
    g_free(binary->build_id);
    g_free(binary->path);
    g_free(binary);
}

const BinaryFacts *binary_facts(const Binary *binary) {
    return &binary->facts;
}

/* libelf has no descriptor left, so what it gives here can only be its read-only mapping. */
void binary_release_pages(Binary *binary) {
    size_t size = 0;
    char *file = elf_rawfile(binary->elf, &size);
    if (file)
        madvise(file, size, MADV_DONTNEED);
}

Elf *binary_elf(Binary *binary) {
    return binary->elf;
}

char *binary_build(Binary *binary) {
    if (*binary_facts(binary)->build_id)
        return g_strdup(binary_facts(binary)->build_id);
    size_t size = 0;
    const char *file = elf_rawfile(binary_elf(binary), &size);
    ContentHash hash = content_hash((Bytes){(const uint8_t *)file, size});
    return g_strdup(content_hash_text(&hash).text);
}
