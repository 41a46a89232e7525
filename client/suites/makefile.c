#include "client/suites/makefile.h"

#include <string.h>

#define VARIABLE_MARK "covfarm-variable "

struct Makefile {
    GHashTable *variables; /* from a name to a GStrv */
    GHashTable *rules;     /* from a target to the GStrv of its prerequisites */
    GHashTable *recipes;   /* the targets that have one */
    GStrv env;
};

void makefile_free(Makefile *makefile) {
    g_hash_table_unref(makefile->variables);
    g_hash_table_unref(makefile->rules);
    g_hash_table_unref(makefile->recipes);
    g_strfreev(makefile->env);
    g_free(makefile);
}

/* Leaves out the "|" before order-only prerequisites. */
static GStrv split_words(char *text) {
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    for (char *word; (word = strsep(&text, " \t"));)
        if (*word && !g_str_equal(word, "|"))
            g_strv_builder_add(words, word);
    return g_strv_builder_end(words);
}

/* Returns the target if the line is a rule, and not a comment or an assignment. */
static const char *read_rule(Makefile *makefile, char *line) {
    size_t size = strcspn(line, "#: \t");
    if (size == 0 || line[size] != ':' || strchr(line, '='))
        return NULL;
    line[size] = '\0';
    char *rest = line + size + 1;
    g_hash_table_insert(makefile->rules, g_strdup(line), split_words(rest + (*rest == ':')));
    return line;
}

/* What `make --print-data-base` printed. Its comments are in the user's language, and are not used.
 * A blank line ends each rule. */
static void read_data_base(Makefile *makefile, char *text) {
    const char *target = NULL;
    bool in_definition = false;
    for (char *line; (line = strsep(&text, "\n"));) {
        if (in_definition || g_str_has_prefix(line, "define ")) {
            in_definition = !g_str_equal(line, "endef");
        } else if (g_str_has_prefix(line, VARIABLE_MARK)) {
            char *words = line + strlen(VARIABLE_MARK);
            char *name = g_strdup(strsep(&words, " "));
            g_hash_table_insert(makefile->variables, name, split_words(words));
        } else if (!*line) {
            target = NULL;
        } else if (!target) {
            target = read_rule(makefile, line);
        } else if (*line == '\t') {
            g_hash_table_add(makefile->recipes, g_strdup(target));
        }
    }
}

static GStrv read_environment(const char *path, GError **error) {
    g_autofree char *text = NULL;
    gsize size;
    if (!g_file_get_contents(path, &text, &size, error))
        return NULL;
    g_autoptr(GStrvBuilder) items = g_strv_builder_new();
    for (const char *next = text, *item; (item = take_word(&next, text + size));)
        g_strv_builder_add(items, item);
    return g_strv_builder_end(items);
}

/* A rule whose recipe prints the variables, and saves its environment in a file. */
static char *rule_to_describe(const char *const *variables, const char *env_file) {
    g_autofree char *quoted = g_shell_quote(env_file);
    GString *rule = g_string_new(quoted);
    g_string_replace(rule, "$", "$$", 0);
    g_string_prepend(rule, "--eval=covfarm-describe: ; @env -0 >");
    for (; *variables; variables++)
        g_string_append_printf(rule, "$(info " VARIABLE_MARK "%s $(strip $(%s)))", *variables,
                               *variables);
    return g_string_free(rule, FALSE);
}

Makefile *makefile_read(GStrvBuilder *command, ToolRun run, const char *const *variables,
                        GError **error) {
    g_autoptr(TemporaryFolder) folder = temporary_folder_new(NULL, error);
    if (!folder)
        return NULL;
    g_autofree char *env_file = g_build_filename(folder, "environment", NULL);
    g_autofree char *rule = rule_to_describe(variables, env_file);
    g_strv_builder_add_many(command, "--print-data-base", rule, "covfarm-describe", NULL);
    g_autofree char *printed = NULL;
    run.printed = &printed;
    GStrv env = tool_run(command, run, error) ? read_environment(env_file, error) : NULL;
    if (!env)
        return NULL;
    Makefile *makefile = g_new(Makefile, 1);
    *makefile = (Makefile){
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_strfreev),
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_strfreev),
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL), env};
    read_data_base(makefile, printed);
    return makefile;
}

static const char *const *look_up(GHashTable *table, const char *name) {
    static const char *const none[] = {NULL};
    const char *const *words = g_hash_table_lookup(table, name);
    return words ? words : none;
}

const char *const *makefile_words(const Makefile *makefile, const char *variable) {
    return look_up(makefile->variables, variable);
}

const char *const *makefile_prerequisites(const Makefile *makefile, const char *target) {
    return look_up(makefile->rules, makefile_name(target));
}

GStrv makefile_environment(const Makefile *makefile) {
    return makefile->env;
}

bool makefile_has_rule(const Makefile *makefile, const char *target) {
    return g_hash_table_contains(makefile->rules, target);
}

bool makefile_has_recipe(const Makefile *makefile, const char *target) {
    return g_hash_table_contains(makefile->recipes, target);
}

const char *makefile_name(const char *name) {
    while (g_str_has_prefix(name, "./"))
        name += 2;
    return name;
}
