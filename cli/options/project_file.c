/* The file's settings become words before the command line's, so that one parser judges both. */
#include "cli/options/project_file.h"

#include "cli/options/options.h"
#include "cli/options/suite_options.h"
#include "client/claims.h"
#include "client/job_names.h"
#include "shared/job/outputs.h"
#include "shared/os/files.h"

#include <glib/gstdio.h>
#include <string.h>
#include <unistd.h>

#define PROJECT_FILE "covfarm.conf"

/* The later ones first, since the first setting of an option stands. */
static const struct {
    const char *name;
    Sections read_for;
} sections[] = {
    {"report", SECTION_REPORT}, {"submit", SECTION_SUBMIT},
    {"run", SECTION_RUN},       {"job", SECTION_JOB | SECTION_JOB_OUTPUTS},
    {"farm", SECTION_FARM},
};

typedef struct {
    GKeyFile *keys;
    const char *folder;  /* that its paths start from */
    GHashTable *settled; /* option's long name -> its value on the command line, or NULL */
    const char *suite;   /* the kind that the command line names, if any */
    bool names_suite;    /* the file does, and that stands */
    bool has_output;     /* the command line does */
    GPtrArray *words;
} Reading;

/* ---- The command line ---- */

static bool is_output(const GOptionEntry *entry) {
    for (OutputKind kind = 0; kind < OUTPUT_KINDS; kind++)
        if (g_str_equal(entry->long_name, output_types[kind].option))
            return true;
    return false;
}

static void note_option(const GOptionEntry *entry, const char *value, void *context) {
    Reading *reading = context;
    g_hash_table_insert(reading->settled, (void *)entry->long_name, (void *)value);
    if (g_strcmp0(suite_kind_of_option(entry->long_name), entry->long_name) == 0)
        reading->suite = entry->long_name;
    reading->has_output |= is_output(entry);
}

static void note_command_line(Reading *reading, char **argv) {
    options_each_given(argv, note_option, reading);
    /* Either of these on the command line overrides both in the file. */
    if (g_hash_table_contains(reading->settled, "ship") ||
        g_hash_table_contains(reading->settled, "shared-fs")) {
        g_hash_table_insert(reading->settled, "ship", NULL);
        g_hash_table_insert(reading->settled, "shared-fs", NULL);
    }
    const char *access = g_getenv("COVFARM_ACCESS");
    if (access && *access)
        g_hash_table_insert(reading->settled, "access", NULL);
}

/* ---- Finding the file ---- */

/* Upward, as far as a repository's root. The file says what to run, so a folder that belongs to
 * someone else, such as /tmp or /home, ends the search too. */
static char *find_nearest(void) {
    g_autofree char *folder = g_get_current_dir();
    GStatBuf start;
    if (g_stat(folder, &start) != 0)
        return NULL;
    for (GStatBuf now = start;;) {
        g_autofree char *path = g_build_filename(folder, PROJECT_FILE, NULL);
        if (g_file_test(path, G_FILE_TEST_EXISTS))
            return g_steal_pointer(&path);
        g_autofree char *repository = g_build_filename(folder, ".git", NULL);
        g_autofree char *child = g_steal_pointer(&folder);
        folder = g_path_get_dirname(child);
        if (g_str_equal(folder, child) || g_file_test(repository, G_FILE_TEST_EXISTS) ||
            g_stat(folder, &now) != 0 || (now.st_mode & S_IWOTH) ||
            (now.st_uid != start.st_uid && now.st_uid != geteuid()))
            return NULL;
    }
}

/* ---- Reading it ---- */

static bool check_sections(GKeyFile *keys, GError **error) {
    g_auto(GStrv) names = g_key_file_get_groups(keys, NULL);
    for (char **name = names; *name; name++) {
        bool known = false;
        for (size_t i = 0; i < G_N_ELEMENTS(sections); i++)
            known |= g_str_equal(*name, sections[i].name);
        if (!known)
            return fail(error, ERROR_INVALID,
                        "the sections are [job], [run], [submit], [report] and [farm], not [%s]",
                        *name);
    }
    return true;
}

/* GLib would take "[ job ]" for another section, and keep only the last of a repeated key. */
static bool load_lines(GKeyFile *keys, char **lines, GError **error) {
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GString) text = g_string_new(NULL);
    const char *section = "";
    for (char **line = lines; *line; line++) {
        if (**line == '[' && g_str_has_suffix(*line, "]")) {
            *strrchr(*line, ']') = '\0';
            section = g_strstrip(*line + 1);
            g_string_append_printf(text, "[%s]\n", section);
            continue;
        }
        g_autofree char *key = g_strchomp(g_strndup(*line, strcspn(*line, "=")));
        if (!g_hash_table_add(seen, g_strconcat(section, "]", key, NULL)))
            g_printerr("covfarm: the settings have %s twice in [%s], and only the last counts; a "
                       "list is written 'a; b'\n",
                       key, section);
        g_string_append_printf(text, "%s\n", *line);
    }
    return g_key_file_load_from_data(keys, text->str, text->len, G_KEY_FILE_NONE, error) &&
           check_sections(keys, error);
}

/* ---- Settings ---- */

static bool is_job_name(const Reading *reading, const char *value) {
    g_autofree char *path = g_canonicalize_filename(value, reading->folder);
    return !value[strspn(value, G_CSET_DIGITS)] ||
           (names_a_job(value) && !g_file_test(path, G_FILE_TEST_IS_REGULAR));
}

/* The end of the value that is a path, or NULL if none of it is. */
static const char *path_in_value(const Reading *reading, const GOptionEntry *entry,
                                 const char *value) {
    if (entry->flags & OPTION_PATH_AFTER_EQUALS) {
        const char *sign = strchr(value, '=');
        return sign ? sign + 1 : NULL;
    }
    bool is_path = (entry->flags & OPTION_PATH) ||
                   (entry->flags & OPTION_PATH_IF_SLASH && strchr(value, '/')) ||
                   (entry->flags & OPTION_PATH_UNLESS_NUMBER && !is_job_name(reading, value));
    return is_path ? value : NULL;
}

static char *resolve_path(const Reading *reading, const char *path) {
    return g_str_has_prefix(path, "~/") ? g_build_filename(g_get_home_dir(), path + 2, NULL)
                                        : g_canonicalize_filename(path, reading->folder);
}

static void add_word(Reading *reading, const GOptionEntry *entry, const char *value) {
    const char *path = path_in_value(reading, entry, value);
    g_autofree char *resolved = path ? resolve_path(reading, path) : g_strdup("");
    int kept = (int)(path ? (size_t)(path - value) : strlen(value));
    g_ptr_array_add(reading->words,
                    g_strdup_printf("--%s=%.*s%s", entry->long_name, kept, value, resolved));
}

/* Either may be meant, since tests have names such as "x #2", so neither is an error. */
static void warn_of_odd_value(const char *key, const char *text) {
    if (g_regex_match_simple("\\s#(?![\\d\\\\[(.])", text, G_REGEX_RAW, 0))
        g_printerr("covfarm: the '#' in the setting %s is part of its value; a comment needs a "
                   "line of its own\n",
                   key);
    if (g_regex_match_simple("^([\"']).*\\1$", text, G_REGEX_RAW, 0))
        g_printerr("covfarm: the quotes in the setting %s are part of its value\n", key);
}

static bool add_setting(Reading *reading, const char *section, const char *key,
                        const GOptionEntry *entry, GError **error) {
    g_autofree char *text = g_key_file_get_value(reading->keys, section, key, NULL);
    if (!*text)
        return fail(error, ERROR_INVALID, "%s has no value", key);
    warn_of_odd_value(key, text);
    if (entry->arg == G_OPTION_ARG_NONE) {
        bool set = g_ascii_strcasecmp(text, "true") == 0;
        if (set)
            g_ptr_array_add(reading->words, g_strconcat("--", entry->long_name, NULL));
        return set || g_ascii_strcasecmp(text, "false") == 0 ||
               fail(error, ERROR_INVALID, "%s is true or false, not '%s'", key, text);
    }
    if (entry->arg != G_OPTION_ARG_FILENAME_ARRAY && entry->arg != G_OPTION_ARG_STRING_ARRAY) {
        add_word(reading, entry, text);
        return true;
    }
    g_autoptr(GError) cause = NULL;
    g_auto(GStrv) values = g_key_file_get_string_list(reading->keys, section, key, NULL, &cause);
    if (cause)
        return fail(error, ERROR_INVALID, "%s: %s", key, cause->message);
    for (char **value = values; *value; value++)
        if (*g_strstrip(*value))
            add_word(reading, entry, *value);
    return true;
}

static bool add_section(Reading *reading, const char *section, bool partly, GError **error) {
    g_auto(GStrv) keys = g_key_file_get_keys(reading->keys, section, NULL, NULL);
    for (char **key = keys; key && *key; key++) {
        const GOptionEntry *entry = options_find(*key);
        if (partly && (!entry || (reading->has_output && is_output(entry))))
            continue;
        if (!entry || g_str_equal(*key, "config") || g_str_equal(*key, "no-config"))
            return fail(error, ERROR_INVALID, "[%s] sets %s, which is no setting of '%s'", section,
                        *key, g_get_prgname());
        const char *kind = suite_kind_of_option(entry->long_name);
        if ((kind && reading->suite && !g_str_equal(kind, reading->suite)) ||
            !g_hash_table_add(reading->settled, (void *)entry->long_name))
            continue;
        reading->names_suite |= g_strcmp0(kind, entry->long_name) == 0;
        if (!add_setting(reading, section, *key, entry, error))
            return false;
    }
    return true;
}

static void add_usual_profile(Reading *reading) {
    g_autofree char *output = NULL;
    for (size_t i = 0; !output && i < G_N_ELEMENTS(sections); i++)
        output = g_key_file_get_value(reading->keys, sections[i].name, "output", NULL);
    if (output)
        add_word(reading, options_find(USUAL_PROFILE_OPTION), output);
}

static bool add_file(Reading *reading, const char *path, Sections wanted, GError **error) {
    g_auto(GStrv) lines = read_list_file(path, error);
    if (!lines || !claim_input(path, "the project's settings", error))
        return false;
    g_autoptr(GError) cause = NULL;
    bool good = load_lines(reading->keys, lines, &cause);
    for (size_t i = 0; good && i < G_N_ELEMENTS(sections); i++) {
        Sections reasons = sections[i].read_for & wanted;
        good = !reasons ||
               add_section(reading, sections[i].name, reasons == SECTION_JOB_OUTPUTS, &cause);
    }
    if (!good)
        return fail(error, ERROR_INVALID, "%s: %s", path, cause->message);
    if (options_find(USUAL_PROFILE_OPTION))
        add_usual_profile(reading);
    if (reading->names_suite && !g_hash_table_contains(reading->settled, "directory"))
        add_word(reading, options_find("directory"), ".");
    return true;
}

bool project_file_parse(GOptionContext *context, Sections wanted, int argc, char **argv,
                        GError **error) {
    static char *named;
    static gboolean ignored;
    const GOptionEntry entries[] = {
        {"config", 0, OPTION_PATH, G_OPTION_ARG_FILENAME, &named,
         "Take the usual options from FILE (default: the nearest " PROJECT_FILE ")", "FILE"},
        {"no-config", 0, 0, G_OPTION_ARG_NONE, &ignored, "Read no " PROJECT_FILE, NULL},
        G_OPTION_ENTRY_NULL,
    };
    options_add(g_option_context_get_main_group(context), entries);

    g_autoptr(GKeyFile) keys = g_key_file_new();
    g_autoptr(GHashTable) settled = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GPtrArray) words = g_ptr_array_new_with_free_func(g_free);
    Reading reading = {.keys = keys, .settled = settled, .words = words};
    note_command_line(&reading, argv);
    const char *given = g_hash_table_lookup(settled, "config");
    g_autofree char *path = given ? g_canonicalize_filename(given, NULL) : find_nearest();
    if (!path || g_hash_table_contains(settled, "no-config") || options_ask_for_help(argv))
        return options_parse(context, argc, argv, error);

    g_autofree char *folder = g_path_get_dirname(path);
    reading.folder = folder;
    g_ptr_array_add(words, g_strdup(argv[0]));
    if (!add_file(&reading, path, wanted, error))
        return false;
    if (wanted & SECTION_JOB)
        g_printerr("covfarm: with the options in %s\n", path);
    for (int i = 1; i <= argc; i++)
        g_ptr_array_add(words, g_strdup(argv[i]));
    return options_parse(context, (int)words->len - 1, (char **)words->pdata, error);
}
