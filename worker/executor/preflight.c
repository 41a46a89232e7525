#include "worker/executor/preflight.h"

#include "shared/binary/platform.h"
#include "shared/os/files.h"

#include <unistd.h>

enum {
    CAUSES_SHOWN = 10
};

typedef struct {
    GStrv env; /* for the loader */
    GHashTable *causes;
    GString *text;
} Preflight;

/* Takes the cause over. Most are shared by all the programs of a build. */
static void note(Preflight *preflight, const char *program, char *cause) {
    if (g_hash_table_add(preflight->causes, cause) &&
        g_hash_table_size(preflight->causes) <= CAUSES_SHOWN)
        g_string_append_printf(preflight->text, "%s %s; ", program, cause);
}

static void note_matches(Preflight *preflight, const char *program, const char *output,
                         const char *pattern, const char *cause) {
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW | G_REGEX_MULTILINE, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(regex, output, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL))
        note(preflight, program, g_match_info_expand_references(match, cause, NULL));
}

/* The program's own loader knows best where it would look. */
static void check_libraries(Preflight *preflight, const char *program, const char *loader) {
    const char *argv[] = {loader, "--list", program, NULL};
    g_autofree char *listed = NULL;
    g_autofree char *complaints = NULL;
    if (!g_spawn_sync(NULL, (char **)argv, preflight->env, 0, NULL, NULL, &listed, &complaints,
                      NULL, NULL))
        return;
    g_autofree char *output = g_strconcat(listed, complaints, NULL);
    /* As glibc and musl put it. */
    note_matches(preflight, program, output,
                 "(?|^\\t(.+) => not found$|shared libraries: (.+): cannot open shared object|"
                 "^Error loading shared library (.+?): )",
                 "needs the shared library \\1, which is missing");
    note_matches(preflight, program, output, ": ([^:\\n]+): version `(.+)' not found",
                 "needs a newer \\1, with the version \\2");
}

static void check_interpreter(Preflight *preflight, const char *program, const char *name) {
    g_autofree char *found = g_find_program_in_path(name);
    if (found)
        return;
    note(preflight, program,
         g_str_has_suffix(name, "\r")
             ? g_strdup("has a carriage return at the end of its first line")
             : g_strdup_printf("needs the interpreter %s, which is missing", name));
}

static void check_program(Preflight *preflight, const char *program) {
    g_autoptr(GBytes) file = map_file(program, NULL);
    g_auto(ProgramNeeds) needs = program_needs(file ? bytes_of(file) : (Bytes){0});
    if (needs.foreign)
        note(preflight, program,
             g_strdup_printf("is built for %s, and this is %s", needs.foreign, own_platform()));
    else if (needs.loader && access(needs.loader, X_OK) != 0)
        note(preflight, program,
             g_strdup_printf("needs the dynamic loader %s, which is missing", needs.loader));
    else if (needs.loader)
        check_libraries(preflight, program, needs.loader);
    if (needs.interpreter)
        check_interpreter(preflight, program, needs.interpreter);
    if (needs.command)
        check_interpreter(preflight, program, needs.command);
}

/* A suite may well point its tests to any library that was shipped. */
static GStrv loader_environment(const Shipment *shipment) {
    g_autoptr(GString) path = g_string_new(g_getenv("LD_LIBRARY_PATH"));
    for (size_t i = 0; i < shipment->n_library_folders; i++)
        g_string_append_printf(path, "%s%s", path->len ? ":" : "", shipment->library_folders[i]);
    GStrv env = g_environ_setenv(g_get_environ(), "LD_LIBRARY_PATH", path->str, TRUE);
    /* So that glibc goes on after the first library that it misses. */
    return g_environ_setenv(env, "LD_TRACE_LOADED_OBJECTS", "1", TRUE);
}

bool preflight_check(const Shipment *shipment, GError **error) {
    g_auto(GStrv) env = loader_environment(shipment);
    g_autoptr(GHashTable) causes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GString) text = g_string_new(NULL);
    Preflight preflight = {env, causes, text};
    for (size_t i = 0; i < shipment->n_programs; i++)
        check_program(&preflight, shipment->programs[i]);
    guint count = g_hash_table_size(causes);
    if (count > CAUSES_SHOWN)
        g_string_append_printf(text, "and %u more; ", count - CAUSES_SHOWN);
    return count == 0 ||
           fail(error, ERROR_INVALID,
                "%sso the build cannot run here. Install or --ship what it needs; if no test "
                "runs that program, give --ship-exclude or --no-preflight",
                text->str);
}
