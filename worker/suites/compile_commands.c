/* --compile-commands: each entry of a compilation database is a test. It compiles as the project
 * does, but with the chosen compiler, and writes into the test's private folder. */
#include "shared/os/files.h"
#include "worker/suites/replay.h"
#include "worker/suites/suite.h"

#include <string.h>

enum {
    RESPONSE_FILE_LIMIT = 256 /* for one command; it also ends a file that names itself */
};

typedef struct {
    json_t *entries;
    char *folder;         /* the database's */
    const char *compiler; /* empty means each entry's own */
    GHashTable *driven;   /* the files that have an entry for the compiler's driver */
} Database;

static const char *field(const json_t *entry, const char *name) {
    return json_string_value(json_object_get(entry, name));
}

static char *entry_directory(const Database *database, const json_t *entry) {
    return g_canonicalize_filename(field(entry, "directory"), database->folder);
}

static char *entry_name(const Database *database, const json_t *entry) {
    g_autofree char *directory = entry_directory(database, entry);
    return g_canonicalize_filename(field(entry, "file"), directory);
}

/* NULL if the command cannot be split. */
static GStrv entry_words(const json_t *entry) {
    GStrv words = strings_of_json(json_object_get(entry, "arguments"));
    if (!words && field(entry, "command"))
        g_shell_parse_argv(field(entry, "command"), NULL, &words, NULL);
    return words;
}

static void close_database(void *suite) {
    Database *database = suite;
    json_decref(database->entries);
    g_free(database->folder);
    g_hash_table_unref(database->driven);
    g_free(database);
}

static bool load_entries(Database *database, const char *path, GError **error) {
    g_autoptr(GString) text = read_text(path, error);
    if (!text)
        return false;
    json_error_t cause;
    database->entries = json_loads(text->str, 0, &cause);
    if (!database->entries)
        return fail(error, ERROR_INVALID, "%s:%d: %s", path, cause.line, cause.text);
    if (!json_is_array(database->entries))
        return fail(error, ERROR_INVALID, "%s is not a compilation database: it holds no list",
                    path);
    for (size_t i = 0; i < json_array_size(database->entries); i++) {
        const json_t *entry = json_array_get(database->entries, i);
        if (!field(entry, "directory") || !field(entry, "file") ||
            (!field(entry, "command") && json_array_size(json_object_get(entry, "arguments")) == 0))
            return fail(
                error, ERROR_INVALID,
                "%s: entry %zu needs \"directory\", \"file\", and \"command\" or \"arguments\"",
                path, i + 1);
        g_auto(GStrv) words = entry_words(entry);
        if (words && !replay_is_front_end(words))
            g_hash_table_add(database->driven, entry_name(database, entry));
    }
    return true;
}

static void *open_database(const JobSpec *job, Attempt *attempt G_GNUC_UNUSED, GError **error) {
    const SuiteSpec *spec = job->suite;
    g_autofree char *compiler = *spec->program ? g_find_program_in_path(spec->program) : NULL;
    if (*spec->program && !compiler) {
        fail(error, ERROR_INVALID, "--compiler: there is no program %s", spec->program);
        return NULL;
    }
    const char *given = spec->n_paths ? spec->paths[0] : ".";
    g_autofree char *path = g_file_test(given, G_FILE_TEST_IS_DIR)
                                ? g_build_filename(given, "compile_commands.json", NULL)
                                : g_strdup(given);
    Database *database = g_new(Database, 1);
    *database = (Database){.folder = g_path_get_dirname(path),
                           .compiler = spec->program,
                           .driven = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    if (load_entries(database, path, error))
        return database;
    close_database(database);
    return NULL;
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
    g_autoptr(GString) text = read_text(path, NULL);
    GStrv words = NULL;
    if (text)
        g_shell_parse_argv(g_strdelimit(text->str, "\r", ' '), NULL, &words, NULL);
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

/* NULL if the recipe is not that of an entry here. */
static const json_t *find_entry(const Database *database, const char *recipe, const char **name) {
    size_t index;
    *name = recipe_split(recipe, &index);
    const json_t *entry = json_array_get(database->entries, index);
    g_autofree char *name_here = entry ? entry_name(database, entry) : NULL;
    return g_strcmp0(*name, name_here) == 0 ? entry : NULL;
}

static bool is_duplicate(const Database *database, const char *name, GStrv words) {
    return replay_is_front_end(words) && g_hash_table_contains(database->driven, name);
}

/* The compiler may be ccache under another name. */
static GStrv compiler_environment(void) {
    return g_environ_setenv(g_get_environ(), "CCACHE_DISABLE", "1", TRUE);
}

static bool run_compile(void *suite, Attempt *attempt, const char *recipe, GError **error) {
    const Database *database = suite;
    const char *name;
    const json_t *entry = find_entry(database, recipe, &name);
    if (!entry)
        return fail_suite_differs(name, error);
    if (g_mkdir_with_parents(attempt->folder, 0700) != 0)
        return fail_errno(error, "cannot create %s", attempt->folder);

    g_auto(GStrv) words = entry_words(entry);
    if (!words) {
        attempt_judge(attempt, VERDICT__FAILED, "UNRESOLVED");
        output_remark(&attempt->output, "cannot split this entry's command into words");
        return true;
    }
    if (is_duplicate(database, name, words)) {
        attempt_judge(attempt, VERDICT__SKIPPED, "DUPLICATE"); /* the driver will start it */
        return true;
    }
    g_autofree char *directory = entry_directory(database, entry);
    g_auto(GStrv) expanded = expand_response_files(words, directory);
    g_auto(GStrv) argv =
        replay_command(&(Replay){database->compiler, directory, name, attempt->folder}, expanded);
    g_auto(GStrv) env = compiler_environment();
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

static void define_compile(void *suite, const char *recipe, Definition *definition) {
    const Database *database = suite;
    const char *name;
    const json_t *entry = find_entry(database, recipe, &name);
    g_auto(GStrv) words = entry ? entry_words(entry) : NULL;
    if (!words) {
        define_unknown(definition);
        return;
    }
    g_autofree char *directory = entry_directory(database, entry);
    g_auto(GStrv) expanded = expand_response_files(words, directory);
    g_auto(GStrv) argv =
        replay_command(&(Replay){database->compiler, directory, name, DEFINITION_FOLDER}, expanded);
    g_auto(GStrv) env = compiler_environment();
    define_program(definition, &(Program){.argv = (const char *const *)argv,
                                          .env = (const char *const *)env,
                                          .directory = directory});
    definition_add_number(definition, DEFINITION_PROPERTIES, is_duplicate(database, name, words));
}

const SuiteType compile_commands_suite = {open_database, close_database, list_compiles, run_compile,
                                          define_compile};
