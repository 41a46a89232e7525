#include "worker/suites/replay.h"

#include <string.h>
#include <sys/stat.h>

/* How many words, from this one on, make the compiler write into the project. Files that it names
 * after its output, such as .dwo and .gcno, follow the new -o by themselves. */
static unsigned output_words(char *const *words) {
    static const char *const with_value[] = {
        "-o", "--output", "-MF", "-MT", "-MQ", "-MJ", "--serialize-diagnostics", "-dumpdir",
        /* The front end's. */
        "-dependency-file", "-header-include-file", "-serialize-diagnostic-file",
        "-split-dwarf-output", "-opt-record-file", "-stack-usage-file", "-coverage-notes-file",
        NULL};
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
                                           "-fdeps-file=",
                                           "-stats-file=",
                                           "-coverage-notes-file="};
    const char *word = words[0];
    if (g_strv_contains(with_value, word))
        return words[1] ? 2 : 1;
    for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++)
        if (g_str_has_prefix(word, prefixes[i]))
            return 1;
    return g_strv_contains(alone, word) ||
           (g_str_has_prefix(word, "-o") && !g_str_has_prefix(word, "-objcmt-") &&
            !g_str_has_prefix(word, "-object") && !g_str_has_prefix(word, "-opt-record-"));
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

/* Whether the next word belongs to this option. Only options whose value could be taken for an
 * option or an input need to be here. */
static bool takes_next(const char *word) {
    static const char *const options[] = {"-mllvm",
                                          "-include",
                                          "--include",
                                          "-imacros",
                                          "-D",
                                          "-U",
                                          "-I",
                                          "-isystem",
                                          "-iquote",
                                          "-idirafter",
                                          "-main-file-name",
                                          "-dumpbase",
                                          "-dumpbase-ext",
                                          NULL};
    return g_str_has_prefix(word, "-X") || g_strv_contains(options, word);
}

/* A source file, or a file for the linker. */
static bool looks_like_input(const char *word) {
    static const char *const suffixes[] = {"c",  "i",   "cc", "cp",   "cpp", "cxx", "c++", "C",
                                           "CC", "CPP", "ii", "cppm", "ixx", "m",   "mm",  "M",
                                           "cu", "hip", "cl", "s",    "S",   "sx",  "ll",  "bc",
                                           "o",  "obj", "lo", "a",    "so",  NULL};
    const char *dot = strrchr(word, '.');
    return *word != '-' && dot &&
           (g_strv_contains(suffixes, dot + 1) ||
            g_regex_match_simple("\\.so(\\.\\d+)+$", word, G_REGEX_RAW, 0));
}

static bool names_the_file(const Replay *replay, const char *word) {
    g_autofree char *path = g_canonicalize_filename(word, replay->directory);
    struct stat named;
    struct stat own;
    return g_str_equal(path, replay->file) ||
           (stat(path, &named) == 0 && stat(replay->file, &own) == 0 &&
            named.st_dev == own.st_dev && named.st_ino == own.st_ino);
}

static char *const *after_launchers(char *const *words) {
    static const char *const launchers[] = {"ccache", "sccache", "distcc", "icecc", NULL};
    for (; words[1]; words++) {
        g_autofree char *name = g_path_get_basename(words[0]);
        if (!g_strv_contains(launchers, name))
            break;
    }
    return words;
}

bool replay_is_front_end(char *const *words) {
    words = after_launchers(words);
    return words[1] && g_str_has_prefix(words[1], "-cc1");
}

/* How many words, from this one on, are left out. */
static unsigned dropped_words(const Replay *replay, char *const *words) {
    /* Bear takes this option's value for a source file, and removes it. */
    if (g_str_equal(words[0], "-main-file-name") && (!words[1] || *words[1] == '-'))
        return 1;
    unsigned dropped = output_words(words);
    return !dropped && *replay->compiler ? precompiled_header_words(words) : dropped;
}

/* The arguments that are kept, in their order, which matters for -x. */
typedef struct {
    GPtrArray *words;
    GArray *other_inputs; /* their places in `words` */
    bool has_file;        /* the entry's file is among the words */
    bool stops_at_object; /* there is a -c */
} Arguments;

static void add_input(Arguments *kept, const Replay *replay, const char *word) {
    if (names_the_file(replay, word))
        kept->has_file = true;
    else
        g_array_append_val(kept->other_inputs, kept->words->len);
    g_ptr_array_add(kept->words, g_strconcat(*word == '-' ? "./" : "", word, NULL));
}

static void keep_arguments(Arguments *kept, const Replay *replay, char *const *words) {
    while (*words && !g_str_equal(*words, "--")) {
        unsigned dropped = dropped_words(replay, words);
        if (dropped) {
            words += dropped;
        } else if (g_str_has_prefix(*words, "-fmodules-cache-path=")) {
            g_ptr_array_add(kept->words,
                            g_strconcat("-fmodules-cache-path=", replay->folder, NULL));
            words++;
        } else if (looks_like_input(*words) || (**words != '-' && names_the_file(replay, *words))) {
            add_input(kept, replay, *words++);
        } else {
            kept->stops_at_object |= g_str_equal(*words, "-c");
            if (words[1] && takes_next(*words))
                g_ptr_array_add(kept->words, g_strdup(*words++));
            g_ptr_array_add(kept->words, g_strdup(*words++));
        }
    }
    /* Only inputs follow "--". It goes, so that options can be added at the end. */
    for (; words[0] && words[1]; words++)
        add_input(kept, replay, words[1]);
}

GStrv replay_command(const Replay *replay, char *const *words) {
    words = after_launchers(words); /* a cache would keep the compiler from running */
    bool is_driver = !replay_is_front_end(words);
    g_autoptr(GStrvBuilder) command = g_strv_builder_new();
    g_strv_builder_add(command, *replay->compiler ? replay->compiler : words[0]);
    g_autofree char *own_compiler = g_path_get_basename(words[0]);
    /* A C++ driver takes a .c file for C++. */
    if (is_driver && *replay->compiler && g_str_has_suffix(replay->file, ".c"))
        g_strv_builder_add_many(command, "-x", strstr(own_compiler, "++") ? "c++" : "c", NULL);

    g_autoptr(GPtrArray) arguments = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GArray) other_inputs = g_array_new(FALSE, FALSE, sizeof(guint));
    Arguments kept = {.words = arguments, .other_inputs = other_inputs};
    keep_arguments(&kept, replay, words + 1);
    for (guint i = other_inputs->len; kept.has_file && i-- > 0;)
        g_ptr_array_remove_index(arguments, g_array_index(other_inputs, guint, i));
    for (guint i = 0; i < arguments->len; i++)
        g_strv_builder_add(command, arguments->pdata[i]);

    /* The linker's options stay, and must not become errors under -Werror. */
    if (is_driver && !kept.stops_at_object)
        g_strv_builder_add_many(command, "-c", "-Wno-unused-command-line-argument", NULL);
    g_autofree char *output = g_build_filename(replay->folder, "output.o", NULL);
    g_strv_builder_add_many(command, "-o", output, NULL);
    return g_strv_builder_end(command);
}
