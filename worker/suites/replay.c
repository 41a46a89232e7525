#include "worker/suites/replay.h"

#include <stdbool.h>
#include <string.h>

/* How many words, from this one on, make the compiler write into the project. Files that it names
 * after its output, such as .dwo and .gcno, follow the new -o by themselves. */
static unsigned output_words(char *const *words) {
    static const char *const with_value[] = {
        "-o", "--output", "-MF", "-MT", "-MQ", "-MJ", "--serialize-diagnostics", "-dumpdir", NULL};
    static const char *const alone[] = {"-MD", "-MMD", "-MP", NULL};
    static const char *const prefixes[] = {"-MF",
                                           "-MT",
                                           "-MQ",
                                           "-MJ",
                                           "--output=",
                                           "-Wp,-MD,",
                                           "-Wp,-MMD,",
                                           "-save-temps",
                                           "--save-temps",
                                           "-save-stats",
                                           "-ftime-trace=",
                                           "-fmodule-output=",
                                           "-foptimization-record-file=",
                                           "-fproc-stat-report=",
                                           "-fthin-link-bitcode=",
                                           "-fdeps-file="};
    const char *word = words[0];
    if (g_strv_contains(with_value, word))
        return words[1] ? 2 : 1;
    for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++)
        if (g_str_has_prefix(word, prefixes[i]))
            return 1;
    return g_strv_contains(alone, word) ||
           (g_str_has_prefix(word, "-o") && !g_str_has_prefix(word, "-objcmt-") &&
            !g_str_has_prefix(word, "-object"));
}

/* No other compiler can read the project's precompiled header. CMake names the header itself right
 * after it, so these words can go. */
static unsigned precompiled_header_words(char *const *words) {
    static const char *const form[] = {"-Xclang", "-include-pch", "-Xclang",
                                       NULL,      "-Xclang",      "-include"};
    for (size_t i = 0; i < G_N_ELEMENTS(form); i++)
        if (!words[i] || (form[i] && !g_str_equal(words[i], form[i])))
            return 0;
    return 4;
}

static bool is_launcher(const char *program) {
    static const char *const launchers[] = {"ccache", "sccache", "distcc", "icecc", NULL};
    g_autofree char *name = g_path_get_basename(program);
    return g_strv_contains(launchers, name);
}

GStrv replay_command(const char *compiler, char *const *words, const char *file,
                     const char *folder) {
    while (words[1] && is_launcher(words[0]))
        words++; /* a cache would keep the compiler from running */
    g_autoptr(GStrvBuilder) command = g_strv_builder_new();
    g_strv_builder_add(command, *compiler ? compiler : words[0]);
    g_autofree char *own_compiler = g_path_get_basename(words[0]);
    if (*compiler && g_str_has_suffix(file, ".c")) /* a C++ driver takes it for C++ */
        g_strv_builder_add_many(command, "-x", strstr(own_compiler, "++") ? "c++" : "c", NULL);
    for (words++; *words;) {
        unsigned dropped = output_words(words);
        if (!dropped && *compiler)
            dropped = precompiled_header_words(words);
        bool passes_next =
            words[1] && (g_str_equal(*words, "-mllvm") || g_str_has_prefix(*words, "-X"));
        if (g_str_has_prefix(*words, "-fmodules-cache-path=")) {
            g_autofree char *cache = g_strconcat("-fmodules-cache-path=", folder, NULL);
            g_strv_builder_add(command, cache);
        } else if (!dropped) {
            g_strv_builder_add_many(command, words[0], passes_next ? words[1] : NULL, NULL);
        }
        words += dropped ? dropped : 1U + passes_next;
    }
    g_autofree char *output = g_build_filename(folder, "output.o", NULL);
    g_strv_builder_add_many(command, "-o", output, NULL);
    return g_strv_builder_end(command);
}
