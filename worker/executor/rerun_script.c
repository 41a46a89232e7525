#include "worker/executor/rerun_script.h"

#include "shared/os/paths.h"

#include <string.h>

enum {
    MOST_SCRIPT_MIB = 4
};

struct RerunScript {
    const char *private_folder;
    GString *steps;
    bool is_in_cleanup;
    bool ended_well; /* the latest step that is no cleanup exited with 0 */
};

static const char opening[] =
    "#!/bin/sh\n"
    "# Runs the test again as covfarm ran it, but without a time limit and without counting.\n"
    "# Its temporary files go to the folder 'rerun', which is emptied first.\n"
    "here=$(CDPATH='' cd -- \"$(dirname -- \"$0\")\" && pwd) || exit 125\n"
    "private=$here/rerun\n"
    "rm -rf -- \"$private\" && mkdir -p -- \"$private/tmp\" || exit 125\n";

static const char status_warning[] =
    "\necho 'covfarm: this command exited with 0 when the test failed, so compare what it prints "
    "with output.txt' >&2\n";

RerunScript *rerun_script_new(const char *private_folder) {
    RerunScript *script = g_new(RerunScript, 1);
    *script = (RerunScript){.private_folder = private_folder, .steps = g_string_new(NULL)};
    return script;
}

void rerun_script_free(RerunScript *script) {
    if (script)
        g_string_free(script->steps, TRUE);
    g_free(script);
}

/* One word of the shell, in which only the private folder is expanded. */
static void put_word(RerunScript *script, const char *before, const char *word) {
    g_string_append(script->steps, before);
    if (!*word)
        g_string_append(script->steps, "''");
    g_auto(GStrv) parts = g_strsplit(word, script->private_folder, -1);
    for (char **part = parts; *part; part++) {
        g_autofree char *quoted = **part ? g_shell_quote(*part) : g_strdup("");
        g_string_append_printf(script->steps, "%s%s", part == parts ? "" : "\"$private\"", quoted);
    }
}

static void *compile_secret_pattern(void *unused G_GNUC_UNUSED) {
    return g_regex_new("\\A[^=]*(TOKEN|SECRET|PASSWORD|PASSWD|PASSPHRASE|CREDENTIAL|COOKIE|APIKEY)"
                       "|\\A([^=]*_)?(KEYS?|PASS|AUTH|AUTHORIZATION|JWT|PAT)[_=]"
                       "|://[^/@:\\s]*:[^/@\\s]+@",
                       G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL);
}

/* By its name, or by a password in a URL. People publish this script with a CI job's files. */
static bool looks_secret(const char *variable) {
    static GOnce pattern = G_ONCE_INIT;
    return g_regex_match(g_once(&pattern, compile_secret_pattern, NULL), variable, 0, NULL);
}

static bool is_shell_name(const char *name) {
    return *name && !g_ascii_isdigit(*name) &&
           !name[strspn(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_")];
}

static void put_environment(RerunScript *script, const char *const *given) {
    g_auto(GStrv) env = given ? g_strdupv((GStrv)given) : g_get_environ();
    env = g_environ_setenv(env, "LLVM_PROFILE_FILE", "/dev/null", TRUE);
    for (char **variable = env; *variable; variable++) {
        const char *equals = strchr(*variable, '=');
        if (!equals || equals == *variable)
            continue;
        g_autofree char *name = g_strndup(*variable, (size_t)(equals - *variable));
        if (!looks_secret(*variable))
            put_word(script, " \\\n        ", *variable);
        else if (is_shell_name(name))
            g_string_append_printf(script->steps, " \\\n        ${%s+\"%s=$%s\"}", name, name,
                                   name);
    }
}

void rerun_script_add(RerunScript *script, RerunStep step) {
    g_autofree char *directory =
        g_canonicalize_filename(step.directory ? step.directory : ".", NULL);
    script->is_in_cleanup = step.is_cleanup;
    script->ended_well &= step.is_cleanup;
    g_string_append(script->steps, "\n(\n");
    if (path_is_within(directory, script->private_folder)) {
        put_word(script, "    mkdir -p -- ", directory);
        g_string_append_c(script->steps, '\n');
    }
    put_word(script, "    cd -- ", directory);
    g_string_append(script->steps, " || exit 125\n    exec env -i --");
    put_environment(script, step.env);
    g_string_append(script->steps, " \\\n       ");
    if (strchr(step.argv[0], '=')) /* env would take it for a variable */
        g_string_append(script->steps, " /bin/sh -c 'exec \"$0\" \"$@\"'");
    for (const char *const *word = step.argv; *word; word++)
        put_word(script, " ", *word);
    g_string_append(script->steps,
                    step.is_cleanup ? "\n) </dev/null\n" : "\n) </dev/null\nstatus=$?\n");
}

void rerun_script_note_success(RerunScript *script) {
    script->ended_well |= !script->is_in_cleanup;
}

char *rerun_script_text(const RerunScript *script) {
    if (script->steps->len == 0)
        return g_strdup(
            "#!/bin/sh\necho 'covfarm started no program for this test' >&2\nexit 125\n");
    if (script->steps->len > MOST_SCRIPT_MIB << 20)
        return g_strdup_printf("#!/bin/sh\necho 'the commands of this test are over the limit of "
                               "%d MiB' >&2\nexit 125\n",
                               MOST_SCRIPT_MIB);
    return g_strconcat(opening, "status=125\n", script->steps->str,
                       script->ended_well ? status_warning : "", "\nexit \"$status\"\n", NULL);
}
