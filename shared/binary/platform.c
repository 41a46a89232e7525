#include "shared/binary/platform.h"

#include "shared/base/reader.h"
#include "shared/os/files.h"

#include <elf.h>

#ifdef __x86_64__
#define OWN_MACHINE EM_X86_64
#else
#define OWN_MACHINE EM_AARCH64
#endif

enum {
    FIRST_LINE_LIMIT = 256, /* the kernel's */
    PE_HEADER_POINTER = 0x3c,
};

/* These names travel between workers and coordinators, so they must not change. */
static const char *platform_of_machine(unsigned machine) {
    if (machine == EM_X86_64 || machine == EM_386)
        return "Linux on x86-64";
    return machine == EM_AARCH64 || machine == EM_ARM ? "Linux on AArch64" : NULL;
}

const char *own_platform(void) {
    return platform_of_machine(OWN_MACHINE);
}

static const char *machine_name(unsigned machine) {
    static const char *const names[] = {
        [EM_386] = "32-bit x86", [EM_MIPS] = "MIPS",       [EM_PPC] = "32-bit PowerPC",
        [EM_PPC64] = "PowerPC",  [EM_S390] = "IBM Z",      [EM_ARM] = "32-bit Arm",
        [EM_X86_64] = "x86-64",  [EM_AARCH64] = "AArch64", [EM_RISCV] = "RISC-V",
    };
    return machine < G_N_ELEMENTS(names) && names[machine] ? names[machine] : "another processor";
}

/* NULL for Linux. */
static const char *system_name(unsigned abi) {
    static const char *const names[] = {[ELFOSABI_NETBSD] = "NetBSD",
                                        [ELFOSABI_SOLARIS] = "Solaris",
                                        [ELFOSABI_FREEBSD] = "FreeBSD",
                                        [ELFOSABI_OPENBSD] = "OpenBSD"};
    return abi < G_N_ELEMENTS(names) ? names[abi] : NULL;
}

static uint64_t number_at(Bytes file, uint64_t offset, size_t width) {
    Reader reader = reader_of(file);
    reader_seek(&reader, offset);
    return reader_number(&reader, width);
}

/* A field of the ELF structure at `base`, of whichever class the file has. */
#define ELF_FIELD(file, base, Type, field)                                                         \
    (number_at(file, EI_CLASS, 1) == ELFCLASS64                                                    \
         ? number_at(file, (base) + offsetof(Elf64_##Type, field), sizeof(Elf64_##Type){0}.field)  \
         : number_at(file, (base) + offsetof(Elf32_##Type, field), sizeof(Elf32_##Type){0}.field))

static char *read_loader(Bytes file) {
    uint64_t segment = ELF_FIELD(file, 0, Ehdr, e_phoff);
    for (uint64_t left = ELF_FIELD(file, 0, Ehdr, e_phnum); left > 0; left--) {
        if (number_at(file, segment, sizeof(Elf64_Word)) == PT_INTERP) {
            Reader reader = reader_of(file);
            reader_seek(&reader, ELF_FIELD(file, segment, Phdr, p_offset));
            Bytes path = reader_take(&reader, ELF_FIELD(file, segment, Phdr, p_filesz));
            return g_strndup((const char *)path.data, MIN(path.size, PATH_MAX));
        }
        segment += ELF_FIELD(file, 0, Ehdr, e_phentsize);
    }
    return NULL;
}

static ProgramNeeds needs_of_elf(Bytes file) {
    bool big_endian = number_at(file, EI_DATA, 1) == ELFDATA2MSB;
    uint16_t machine = (uint16_t)ELF_FIELD(file, 0, Ehdr, e_machine);
    const char *system = system_name((unsigned)number_at(file, EI_OSABI, 1));
    const char *platform = system || big_endian ? NULL : platform_of_machine(machine);
    if (g_strcmp0(platform, own_platform()) == 0)
        return (ProgramNeeds){.platform = platform, .loader = read_loader(file)};
    return (ProgramNeeds){
        .platform = platform,
        .foreign = g_strdup_printf("%s on %s%s", system ? system : "Linux",
                                   machine_name(big_endian ? GUINT16_SWAP_LE_BE(machine) : machine),
                                   big_endian ? " (big-endian)" : "")};
}

static ProgramNeeds needs_of_script(Bytes file) {
    g_autofree char *line = g_strndup((const char *)file.data, MIN(file.size, FIRST_LINE_LIMIT));
    line[strcspn(line, "\n")] = '\0';
    char *rest;
    ProgramNeeds needs = {.interpreter = g_strdup(strtok_r(line + strlen("#!"), " \t", &rest))};
    if (!needs.interpreter || !g_str_has_suffix(needs.interpreter, "/env"))
        return needs;
    const char *word = strtok_r(NULL, " \t", &rest);
    if (g_strcmp0(word, "-S") == 0)
        word = strtok_r(NULL, " \t", &rest);
    if (word && *word != '-' && !strchr(word, '='))
        needs.command = g_strdup(word);
    return needs;
}

static bool has_at(Bytes file, uint64_t offset, const char *magic) {
    Reader reader = reader_of(file);
    reader_seek(&reader, offset);
    return bytes_equal(reader_take(&reader, strlen(magic)), bytes_of_text(magic));
}

ProgramNeeds program_needs(Bytes file) {
    if (has_at(file, 0, ELFMAG))
        return needs_of_elf(file);
    if (has_at(file, 0, "#!"))
        return needs_of_script(file);
    if (has_at(file, 0, "\xcf\xfa\xed\xfe") || has_at(file, 0, "\xce\xfa\xed\xfe") ||
        has_at(file, 0, "\xca\xfe\xba\xbe"))
        return (ProgramNeeds){.foreign = g_strdup("macOS")};
    if (has_at(file, 0, "MZ") && has_at(file, number_at(file, PE_HEADER_POINTER, 4), "PE"))
        return (ProgramNeeds){.foreign = g_strdup("Windows")};
    return (ProgramNeeds){0};
}

void program_needs_clear(ProgramNeeds *needs) {
    g_free(needs->foreign);
    g_free(needs->loader);
    g_free(needs->interpreter);
    g_free(needs->command);
}

const char *common_platform(char *const *paths, size_t count) {
    const char *common = NULL;
    for (size_t i = 0; i < count; i++) {
        g_autoptr(GBytes) file = map_file(paths[i], NULL);
        g_auto(ProgramNeeds) needs = program_needs(file ? bytes_of(file) : (Bytes){0});
        if (common && needs.platform && !g_str_equal(common, needs.platform))
            return NULL;
        if (needs.platform)
            common = needs.platform;
    }
    return common;
}
