#include "worker/capture/library.h"

#include "shared/base/bytes.h"
#include "shared/base/error.h"
#include "shared/os/files.h"

#include <elf.h>
#include <stddef.h>
#include <sys/statvfs.h>

#define PRELOAD_SUFFIX "/../" LIBRARY_FOLDER "/$PLATFORM/" LIBRARY_FILE

extern const uint8_t capture_library[], capture_library_end[];

/* The loader complains on standard error about a library that it cannot preload. It puts its own
 * platform for $PLATFORM, so each kind of process finds one that it can: 32-bit ones an empty one.
 */
typedef struct {
    const char *name;
    uint16_t machine_32; /* 0 for the real library */
    uint32_t flags;
} Platform;

static const Platform platforms[] = {
#ifdef __x86_64__
    {"x86_64", 0, 0},    {"haswell", 0, 0},   {"xeon_phi", 0, 0},
    {"i586", EM_386, 0}, {"i686", EM_386, 0},
#else
    {"aarch64", 0, 0},
    {"v7l", EM_ARM, EF_ARM_EABI_VER5},
    {"v8l", EM_ARM, EF_ARM_EABI_VER5},
#endif
};

typedef struct {
    Elf32_Ehdr header;
    Elf32_Phdr segments[3];
    Elf32_Dyn dynamic[6];
    Elf32_Word hash[4];
    Elf32_Sym symbols[1];
    char strings[4];
} EmptyLibrary;

static EmptyLibrary empty_library(const Platform *platform) {
    EmptyLibrary library = {
        .header = {.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS32, ELFDATA2LSB,
                               EV_CURRENT},
                   .e_type = ET_DYN,
                   .e_machine = platform->machine_32,
                   .e_version = EV_CURRENT,
                   .e_phoff = offsetof(EmptyLibrary, segments),
                   .e_flags = platform->flags,
                   .e_ehsize = sizeof library.header,
                   .e_phentsize = sizeof *library.segments,
                   .e_phnum = G_N_ELEMENTS(library.segments)},
        .segments = {{.p_type = PT_LOAD,
                      .p_filesz = sizeof library,
                      .p_memsz = sizeof library,
                      .p_flags = PF_R | PF_W,
                      .p_align = 1 << 16},
                     {.p_type = PT_DYNAMIC,
                      .p_offset = offsetof(EmptyLibrary, dynamic),
                      .p_vaddr = offsetof(EmptyLibrary, dynamic),
                      .p_filesz = sizeof library.dynamic,
                      .p_memsz = sizeof library.dynamic,
                      .p_flags = PF_R | PF_W},
                     {.p_type = PT_GNU_STACK, .p_flags = PF_R | PF_W}},
        .dynamic = {{DT_HASH, {offsetof(EmptyLibrary, hash)}},
                    {DT_SYMTAB, {offsetof(EmptyLibrary, symbols)}},
                    {DT_SYMENT, {sizeof library.symbols}},
                    {DT_STRTAB, {offsetof(EmptyLibrary, strings)}},
                    {DT_STRSZ, {sizeof library.strings}}},
        .hash = {1, 1}, /* one bucket, one chain */
    };
    return library;
}

/* Whatever the umask, since tests may change their user. */
static bool put_file(const char *folder, const char *name, Bytes content, GError **error) {
    g_autofree char *path = g_build_filename(folder, name, NULL);
    return g_file_set_contents_full(path, (const char *)content.data, (gssize)content.size,
                                    G_FILE_SET_CONTENTS_NONE, 0444, error) &&
           (chmod(path, 0444) == 0 || fail_errno(error, "cannot make %s readable", path));
}

static bool put_library(const char *libraries, const Platform *platform, GError **error) {
    EmptyLibrary empty = empty_library(platform);
    Bytes content = {capture_library, (size_t)(capture_library_end - capture_library)};
    if (platform->machine_32)
        content = (Bytes){(const uint8_t *)&empty, sizeof empty};
    g_autofree char *folder = g_build_filename(libraries, platform->name, NULL);
    return make_folder(folder, 0755, error) && put_file(folder, LIBRARY_FILE, content, error);
}

bool library_install(const char *folder, const Settings *settings, GError **error) {
    struct statvfs disk;
    if (statvfs(folder, &disk) == 0 && disk.f_flag & ST_NOEXEC)
        return fail(error, ERROR_INVALID,
                    "%s is on a disk that is mounted noexec, so tests cannot load the capture "
                    "library from it; choose another folder with --spool, or use --raw-files",
                    folder);
    g_autofree char *templates = g_build_filename(folder, TEMPLATE_FOLDER, NULL);
    g_autofree char *libraries = g_build_filename(folder, LIBRARY_FOLDER, NULL);
    bool done = make_folder(templates, 0777, error) && make_folder(libraries, 0755, error) &&
                put_file(folder, SETTINGS_FILE,
                         (Bytes){(const uint8_t *)settings, settings_size(settings)}, error);
    for (size_t i = 0; done && i < G_N_ELEMENTS(platforms); i++)
        done = put_library(libraries, &platforms[i], error);
    return done;
}

bool library_is_installed(const char *folder) {
    g_autofree char *settings = g_build_filename(folder, SETTINGS_FILE, NULL);
    g_autofree char *library =
        g_build_filename(folder, LIBRARY_FOLDER, platforms[0].name, LIBRARY_FILE, NULL);
    return g_file_test(settings, G_FILE_TEST_EXISTS) && g_file_test(library, G_FILE_TEST_EXISTS);
}

char *library_preload_name(const char *spool) {
    return g_strconcat(spool, PRELOAD_SUFFIX, NULL);
}

void library_withdraw_enclosing(void) {
    const char *list = g_getenv("LD_PRELOAD");
    if (!list || !strstr(list, PRELOAD_SUFFIX))
        return;
    g_auto(GStrv) names = g_strsplit_set(list, ": ", -1);
    g_autoptr(GString) others = g_string_new(NULL);
    for (char **name = names; *name; name++)
        if (**name && !g_str_has_suffix(*name, PRELOAD_SUFFIX))
            g_string_append_printf(others, "%s%s", others->len ? ":" : "", *name);
    if (others->len)
        g_setenv("LD_PRELOAD", others->str, TRUE);
    else
        g_unsetenv("LD_PRELOAD");
}
