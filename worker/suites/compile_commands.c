/* --compile-commands: each entry of a compilation database is a test. It compiles as the project
 * does, but with the chosen compiler, and writes into the test's private folder. */
#include "worker/suites/suite.h"

#include <string.h>

enum {
    RESPONSE_FILE_LIMIT = 256 /* for one command; it also ends a file that names itself */
};

typedef struct {
    json_t *entries;
    char *folder;         /* the database's */
    const char *compiler; /* empty means each entry's own */
} Database;

static const char *field(const json_t *entry, const char *name) {
    return json_string_value(json_object_get(entry, name));
}

static void close_database(void *suite) {
    Database *database = suite;
    json_decref(database->entries);
    g_free(database->folder);
    g_free(database);
}

static bool load_entries(Database *database, const char *path, GError **error) {
    g_autofree char *text = NULL;
    if (!g_file_get_contents(path, &text, NULL, error))
        return false;
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    size_t skipped = g_str_has_prefix(text, byte_order_mark) ? strlen(byte_order_mark) : 0;
    json_error_t cause;
    database->entries = json_loads(text + skipped, 0, &cause);
    if (!database->entries)
        return fail(error, EXIT_USAGE, "%s:%d: %s", path, cause.line, cause.text);
    if (!json_is_array(database->entries))
        return fail(error, EXIT_USAGE, "%s is not a compilation database: it holds no list", path);
    for (size_t i = 0; i < json_array_size(database->entries); i++) {
        const json_t *entry = json_array_get(database->entries, i);
        if (!field(entry, "directory") || !field(entry, "file") ||
            (!field(entry, "command") && json_array_size(json_object_get(entry, "arguments")) == 0))
            return fail(
                error, EXIT_USAGE,
                "%s: entry %zu needs \"directory\", \"file\", and \"command\" or \"arguments\"",
                path, i + 1);
    }
    return true;
}

static void *open_database(const JobSpec *job, Attempt *attempt G_GNUC_UNUSED, GError **error) {
    const SuiteSpec *spec = job->suite;
    g_autofree char *compiler = *spec->program ? g_find_program_in_path(spec->program) : NULL;
    if (*spec->program && !compiler) {
        fail(error, EXIT_USAGE, "--compiler: there is no program %s", spec->program);
        return NULL;
    }
    const char *given = spec->n_paths ? spec->paths[0] : ".";
    g_autofree char *path = g_file_test(given, G_FILE_TEST_IS_DIR)
                                ? g_build_filename(given, "compile_commands.json", NULL)
                                : g_strdup(given);
    Database *database = g_new(Database, 1);
    *database = (Database){.folder = g_path_get_dirname(path), .compiler = spec->program};
    if (load_entries(database, path, error))
        return database;
    close_database(database);
    return NULL;
}

static char *entry_directory(const Database *database, const json_t *entry) {
    return g_canonicalize_filename(field(entry, "directory"), database->folder);
}

static char *entry_name(const Database *database, const json_t *entry) {
    g_autofree char *directory = entry_directory(database, entry);
    return g_canonicalize_filename(field(entry, "file"), directory);
}

static bool list_compiles(void *suite, Attempt *attempt G_GNUC_UNUSED, Listing *listing,
                          GError **error G_GNUC_UNUSED) {
    const Database *database = suite;
    for (size_t i = 0; i < json_array_size(database->entries); i++) {
        g_autofree char *name = entry_name(database, json_array_get(database->entries, i));
        g_autofree char *recipe = recipe_new(i, name);
        listing_add(listing, name, recipe);
    }
    return true;
}

static GStrv read_response_file(const char *name, const char *directory) {
    g_autofree char *path = g_canonicalize_filename(name, directory);
    g_autofree char *text = NULL;
    GStrv words = NULL;
    if (g_file_get_contents(path, &text, NULL, NULL))
        g_shell_parse_argv(g_strdelimit(text, "\r", ' '), NULL, &words, NULL);
    return words;
}

/* A response file may name outputs too, so its words take its place. */
static GStrv expand_response_files(GStrv words, const char *directory) {
    GPtrArray *expanded = g_ptr_array_new_with_free_func(g_free);
    for (; *words; words++)
        g_ptr_array_add(expanded, g_strdup(*words));
    for (guint i = 1, files = 0; i < expanded->len && files < RESPONSE_FILE_LIMIT;) {
        const char *word = expanded->pdata[i];
        g_auto(GStrv) inner = *word == '@' ? read_response_file(word + 1, directory) : NULL;
        if (!inner) {
            i++;
            continue;
        }
        files++;
        g_ptr_array_remove_index(expanded, i);
        for (guint k = 0; inner[k]; k++)
            g_ptr_array_insert(expanded, (int)(i + k), g_strdup(inner[k]));
    }
    g_ptr_array_add(expanded, NULL);
    return (GStrv)g_ptr_array_free(expanded, FALSE);
}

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

static GStrv replay_command(const Database *database, char *const *words, const char *file,
                            const char *folder) {
    while (words[1] && is_launcher(words[0]))
        words++; /* a cache would keep the compiler from running */
    g_autoptr(GStrvBuilder) command = g_strv_builder_new();
    g_strv_builder_add(command, *database->compiler ? database->compiler : words[0]);
    g_autofree char *own_compiler = g_path_get_basename(words[0]);
    if (*database->compiler && g_str_has_suffix(file, ".c")) /* a C++ driver takes it for C++ */
        g_strv_builder_add_many(command, "-x", strstr(own_compiler, "++") ? "c++" : "c", NULL);
    for (words++; *words;) {
        unsigned dropped = output_words(words);
        if (!dropped && *database->compiler)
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

static bool run_compile(void *suite, Attempt *attempt, const char *recipe, GError **error) {
    const Database *database = suite;
    size_t index;
    const char *name = recipe_split(recipe, &index);
    const json_t *entry = json_array_get(database->entries, index);
    g_autofree char *name_here = entry ? entry_name(database, entry) : NULL;
    if (g_strcmp0(name, name_here) != 0)
        return fail_suite_differs(name, error);
    if (g_mkdir_with_parents(attempt->folder, 0700) != 0)
        return fail_errno(error, "cannot create %s", attempt->folder);

    g_auto(GStrv) words = strings_of_json(json_object_get(entry, "arguments"));
    const char *line = field(entry, "command");
    if (!words && !(line && g_shell_parse_argv(line, NULL, &words, NULL))) {
        attempt_judge(attempt, VERDICT__FAILED, "UNRESOLVED");
        output_remark(&attempt->output, "cannot split this entry's command into words");
        return true;
    }
    g_autofree char *directory = entry_directory(database, entry);
    g_auto(GStrv) expanded = expand_response_files(words, directory);
    g_auto(GStrv) argv = replay_command(database, expanded, name, attempt->folder);
    /* The compiler may be ccache under another name. */
    g_auto(GStrv) env = g_environ_setenv(g_get_environ(), "CCACHE_DISABLE", "1", TRUE);
    Program compiler = {
        .argv = (const char *const *)argv, .env = (const char *const *)env, .directory = directory};
    int exit_code;
    if (!attempt_run(attempt, &compiler, &exit_code, error))
        return false;
    g_autofree char *shown = exit_code ? g_strjoinv(" ", argv) : NULL;
    if (shown)
        output_remark(&attempt->output, "the command was: %s", shown);
    return true;
}

const SuiteType compile_commands_suite = {open_database, close_database, list_compiles,
                                          run_compile};
