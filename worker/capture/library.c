#include "worker/capture/library.h"

#include "shared/base/bytes.h"
#include "shared/base/error.h"
#include "shared/os/files.h"
#include "worker/capture/empty_library.h"
#include "worker/capture/trace/format.h"

#include <elf.h>
#include <sys/statvfs.h>

#define PRELOAD_FOLDER "/../" LIBRARY_FOLDER "/$PLATFORM/"
#define PRELOAD_SUFFIX PRELOAD_FOLDER LIBRARY_FILE
#define TRACE_SUFFIX PRELOAD_FOLDER TRACE_LIBRARY_FILE

extern const uint8_t capture_library[], capture_library_end[];
extern const uint8_t trace_library[], trace_library_end[];

/* The loader complains on standard error about a library that it cannot preload. It puts its own
 * platform for $PLATFORM, so each kind of process finds one that it can. 32-bit programs, and the
 * guests of an emulator, find an empty one. The first platform is this machine's. */
typedef struct {
    const char *name;
    uint16_t machine;
    uint32_t flags;
} Platform;

static const Platform platforms[] = {
#ifdef __aarch64__
    {"aarch64", EM_AARCH64, 0},
#endif
    {"x86_64", EM_X86_64, 0},
    {"haswell", EM_X86_64, 0},
    {"xeon_phi", EM_X86_64, 0},
#ifndef __aarch64__
    {"aarch64", EM_AARCH64, 0},
#endif
    {"i586", EM_386, 0},
    {"i686", EM_386, 0},
    {"v7l", EM_ARM, EF_ARM_EABI_VER5},
    {"v8l", EM_ARM, EF_ARM_EABI_VER5},
};

/* Whatever the umask, since tests may change their user. */
static bool put_file(const char *folder, const char *name, Bytes content, GError **error) {
    g_autofree char *path = g_build_filename(folder, name, NULL);
    return g_file_set_contents_full(path, (const char *)content.data, (gssize)content.size,
                                    G_FILE_SET_CONTENTS_NONE, 0444, error) &&
           (chmod(path, 0444) == 0 || fail_errno(error, "cannot make %s readable", path));
}

Bytes library_of_tracing(void) {
    return (Bytes){trace_library, (size_t)(trace_library_end - trace_library)};
}

static bool put_libraries(const char *libraries, const Platform *platform, bool traces,
                          GError **error) {
    g_autoptr(GBytes) empty = platform->machine == platforms[0].machine
                                  ? NULL
                                  : empty_library(platform->machine, platform->flags);
    Bytes capture = {capture_library, (size_t)(capture_library_end - capture_library)};
    g_autofree char *folder = g_build_filename(libraries, platform->name, NULL);
    return make_folder(folder, 0755, error) &&
           put_file(folder, LIBRARY_FILE, empty ? bytes_of(empty) : capture, error) &&
           (!traces || put_file(folder, TRACE_LIBRARY_FILE,
                                empty ? bytes_of(empty) : library_of_tracing(), error));
}

bool library_install(const char *folder, const Settings *settings, bool traces, GError **error) {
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
        done = put_libraries(libraries, &platforms[i], traces, error);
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

char *library_tracing_name(const char *spool) {
    return g_strconcat(spool, TRACE_SUFFIX, NULL);
}

void library_withdraw_enclosing(void) {
    const char *list = g_getenv("LD_PRELOAD");
    if (!list || !strstr(list, PRELOAD_FOLDER))
        return;
    g_auto(GStrv) names = g_strsplit_set(list, ": ", -1);
    g_autoptr(GString) others = g_string_new(NULL);
    for (char **name = names; *name; name++)
        if (**name && !g_str_has_suffix(*name, PRELOAD_SUFFIX) &&
            !g_str_has_suffix(*name, TRACE_SUFFIX))
            g_string_append_printf(others, "%s%s", others->len ? ":" : "", *name);
    if (others->len)
        g_setenv("LD_PRELOAD", others->str, TRUE);
    else
        g_unsetenv("LD_PRELOAD");
}
