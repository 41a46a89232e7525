#include "worker/capture/strays.h"

#include <glob.h>

struct Strays {
    const Settings *settings;
    GMutex lock;
    GHashTable *reported; /* path to the time it was made */
};

Strays *strays_new(const Settings *settings) {
    Strays *strays = g_new0(Strays, 1);
    strays->settings = settings;
    g_mutex_init(&strays->lock);
    strays->reported = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    return strays;
}

void strays_free(Strays *strays) {
    if (!strays)
        return;
    g_hash_table_unref(strays->reported);
    g_mutex_clear(&strays->lock);
    g_free(strays);
}

static void append_literal(GString *pattern, char letter) {
    if (strchr("*?[\\", letter))
        g_string_append_c(pattern, '\\');
    g_string_append_c(pattern, letter);
}

/* Each of %p, %4m and the like becomes a star. */
static char *glob_for(const char *folder, const char *profile_name) {
    GString *pattern = g_string_new(NULL);
    if (*profile_name != '/') {
        for (; *folder; folder++)
            append_literal(pattern, *folder);
        g_string_append_c(pattern, '/');
    }
    for (const char *at = profile_name; *at; at++) {
        const char *letter = at + 1 + strspn(at + 1, "0123456789");
        if (*at == '%' && *letter) {
            g_string_append_c(pattern, '*');
            at = letter;
        } else {
            append_literal(pattern, *at);
        }
    }
    return g_string_free(pattern, FALSE);
}

static bool is_news(Strays *strays, const char *path, int64_t made_ns) {
    g_autoptr(GMutexLocker) locked G_GNUC_UNUSED = g_mutex_locker_new(&strays->lock);
    if (g_hash_table_lookup(strays->reported, path) == hash_key((uint64_t)made_ns))
        return false;
    g_hash_table_insert(strays->reported, g_strdup(path), hash_key((uint64_t)made_ns));
    return true;
}

void strays_report(Strays *strays, const char *folder, const char *profile_name, int64_t since_ns,
                   Tally *tally) {
    g_autofree char *pattern = glob_for(folder, profile_name);
    glob_t matches = {0};
    glob(pattern, 0, NULL, &matches); // NOLINT(concurrency-mt-unsafe): only with GLOB_TILDE
    for (size_t i = 0; i < matches.gl_pathc; i++) {
        const char *path = matches.gl_pathv[i];
        int64_t made_ns = path_made_ns(strays->settings, path);
        if (made_ns >= since_ns && is_news(strays, path, made_ns))
            tally_report(tally, problem_new(PROBLEM_STRAY_PROFILE,
                                            "%s was written while this test ran, by a process that "
                                            "had lost LLVM_PROFILE_FILE; it is not counted",
                                            path));
    }
    globfree(&matches);
}
