#include "worker/capture/preload/guests.h"

#include "worker/capture/preload/system.h"
#include "worker/capture/preload/withdraw.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/syscall.h>

#define EMULATOR_PREFIX "qemu-"

/* Not qemu-img, qemu-system-arm and the like. */
static bool is_emulator(const char *name) {
    static const char processors[][8] = {"aarch64", "alpha", "arm",  "hexagon", "hppa",
                                         "i386",    "loong", "m68k", "mips",    "ppc",
                                         "riscv",   "s390x", "sh4",  "sparc",   "x86_64"};
    if (strncmp(name, EMULATOR_PREFIX, strlen(EMULATOR_PREFIX)) != 0)
        return false;
    for (size_t i = 0; i < sizeof processors / sizeof *processors; i++)
        if (strncmp(name + strlen(EMULATOR_PREFIX), processors[i], strlen(processors[i])) == 0)
            return true;
    return false;
}

static bool is_native(uint16_t machine) {
#ifdef __x86_64__
    return machine == EM_X86_64 || machine == EM_386;
#else
    return machine == EM_AARCH64 || machine == EM_ARM;
#endif
}

static bool is_foreign(const char *path) {
    int descriptor = system_open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
    if (descriptor < 0)
        return false;
    Elf32_Ehdr header = {0}; /* the machine is at the same place in a 64-bit file */
    system_call(SYS_pread64, descriptor, &header, sizeof header, 0L);
    system_close(descriptor);
    return memcmp(header.e_ident, ELFMAG, SELFMAG) == 0 && !is_native(header.e_machine);
}

bool leads_to_guest(const char *path) {
    int saved = errno;
    const char *slash = strrchr(path, '/');
    bool leads = is_emulator(slash ? slash + 1 : path) || (slash && is_foreign(path));
    errno = saved;
    return leads;
}

/* For an emulator that was started by a process without the library, such as lit. */
__attribute__((constructor)) static void spare_own_guest(void) {
    if (is_emulator(program_invocation_short_name))
        withdraw_from_own_environment();
}
