#include "worker/capture/settings.h"

#include "shared/base/error.h"
#include "worker/capture/file_clocks.h"

#include <fcntl.h>
#include <stddef.h>

/* A relative glob with a slash may match at any depth, so "bin/llvm-*" means what it seems to. */
static void append_globs(GString *list, char sign, char *const *globs, size_t count) {
    for (size_t i = 0; i < count; i++) {
        const char *glob = globs[i];
        while (g_str_has_prefix(glob, "./"))
            glob += strlen("./");
        bool relative = *glob != '/' && strchr(globs[i], '/');
        g_string_append_printf(list, "%c%s%s%c", sign, relative ? "*/" : "", glob, '\0');
    }
}

Settings *settings_new(const OpenJob *job, GError **error) {
    static const CaptureSpec defaults = CAPTURE_SPEC__INIT;
    const CaptureSpec *spec = job->spec->capture ? job->spec->capture : &defaults;
    g_autoptr(GString) globs = g_string_new(NULL);
    append_globs(globs, '+', spec->modules, spec->n_modules);
    append_globs(globs, '-', spec->exclude_modules, spec->n_exclude_modules);
    if (globs->len >= GLOBS_LIMIT) {
        fail(error, ERROR_INVALID,
             "the --module and --exclude-module globs are over %d bytes in all", GLOBS_LIMIT);
        return NULL;
    }
    g_autofree Settings *settings = g_new0(Settings, 1);
    settings->counts_built = spec->counts_built;
    settings->rescue_exits = spec->abrupt_exits != ABRUPT_EXITS__DROP;
    settings->rescue_signals = spec->abrupt_exits == ABRUPT_EXITS__ALL;
    settings->audit = spec->audit;
    settings->late_counts = spec->traces_inputs;
    memcpy(settings->globs, globs->str, globs->len);
    return file_clocks_read(job, settings, error) ? g_steal_pointer(&settings) : NULL;
}

size_t settings_size(const Settings *settings) {
    const char *end = settings->globs;
    while (*end)
        end += strlen(end) + 1;
    return offsetof(Settings, globs) + (size_t)(end - settings->globs);
}

int64_t path_made_ns(const Settings *settings, const char *path) {
    struct statx file;
    bool found = statx(AT_FDCWD, path, 0, STATX_BASIC_STATS | STATX_BTIME, &file) == 0;
    return found ? file_made_ns(settings, &file) : 0;
}

const char *eligibility_text(Eligibility eligibility) {
    static const char *const texts[MODULE_ELIGIBILITIES] = {
        [MODULE_COUNTS] = "",
        [MODULE_BUILT_BY_TEST] = "it was made after the job began; --module would count it",
        [MODULE_EXCLUDED] = "it matches --exclude-module",
        [MODULE_NOT_CHOSEN] = "it matches no --module",
        [MODULE_HAS_OWN_FILE] = "the test gave it a profile file of its own",
    };
    return texts[eligibility];
}
