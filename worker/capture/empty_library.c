#include "worker/capture/empty_library.h"

#include <elf.h>
#include <stddef.h>

/* ELF's 32-bit and 64-bit structures have the same fields, in other sizes and orders. */
#define DEFINE_EMPTY_LIBRARY(BITS)                                                                 \
    static GBytes *empty_library_##BITS(uint16_t machine, uint32_t flags) {                        \
        typedef struct {                                                                           \
            Elf##BITS##_Ehdr header;                                                               \
            Elf##BITS##_Phdr segments[3];                                                          \
            Elf##BITS##_Dyn dynamic[6];                                                            \
            Elf##BITS##_Word hash[4];                                                              \
            Elf##BITS##_Sym symbols[1];                                                            \
            char strings[8];                                                                       \
        } Library;                                                                                 \
        Library library = {                                                                        \
            .header = {.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS##BITS,             \
                                   ELFDATA2LSB, EV_CURRENT},                                       \
                       .e_type = ET_DYN,                                                           \
                       .e_machine = machine,                                                       \
                       .e_version = EV_CURRENT,                                                    \
                       .e_phoff = offsetof(Library, segments),                                     \
                       .e_flags = flags,                                                           \
                       .e_ehsize = sizeof library.header,                                          \
                       .e_phentsize = sizeof *library.segments,                                    \
                       .e_phnum = G_N_ELEMENTS(library.segments)},                                 \
            .segments = {{.p_type = PT_LOAD,                                                       \
                          .p_filesz = sizeof library,                                              \
                          .p_memsz = sizeof library,                                               \
                          .p_flags = PF_R | PF_W,                                                  \
                          .p_align = 1 << 16},                                                     \
                         {.p_type = PT_DYNAMIC,                                                    \
                          .p_offset = offsetof(Library, dynamic),                                  \
                          .p_vaddr = offsetof(Library, dynamic),                                   \
                          .p_filesz = sizeof library.dynamic,                                      \
                          .p_memsz = sizeof library.dynamic,                                       \
                          .p_flags = PF_R | PF_W},                                                 \
                         {.p_type = PT_GNU_STACK, .p_flags = PF_R | PF_W}},                        \
            .dynamic = {{DT_HASH, {offsetof(Library, hash)}},                                      \
                        {DT_SYMTAB, {offsetof(Library, symbols)}},                                 \
                        {DT_SYMENT, {sizeof library.symbols}},                                     \
                        {DT_STRTAB, {offsetof(Library, strings)}},                                 \
                        {DT_STRSZ, {sizeof library.strings}}},                                     \
            .hash = {1, 1}, /* one bucket, one chain */                                            \
        };                                                                                         \
        return g_bytes_new(&library, sizeof library);                                              \
    }

DEFINE_EMPTY_LIBRARY(32)
DEFINE_EMPTY_LIBRARY(64)

GBytes *empty_library(uint16_t machine, uint32_t flags) {
    return machine == EM_386 || machine == EM_ARM ? empty_library_32(machine, flags)
                                                  : empty_library_64(machine, flags);
}
