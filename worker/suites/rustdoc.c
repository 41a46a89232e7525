#include "worker/suites/rustdoc.h"

#include "shared/base/hash.h"
#include "worker/inputs/definition.h"

#include <string.h>
#include <unistd.h>

/* A name is like "src/lib.rs - parse (line 12)", and rustdoc splits the harness's arguments at
 * spaces. So a test cannot be chosen by its whole name. It is chosen by one word of it, and each
 * other test that has that word is skipped by a word that the wanted test lacks. */

static bool add_skip(GString *choice, const char *wanted, const char *other) {
    g_auto(GStrv) words = g_strsplit(other, " ", -1);
    for (char **word = words; *word; word++) {
        if (!strstr(wanted, *word)) {
            g_string_append_printf(choice, " --skip=%s", *word);
            return true;
        }
    }
    return false;
}

/* Returns whether the choice leaves out every test of another name. */
static bool choose_by(const char *word, const char *wanted, GStrv names, GString *choice) {
    g_string_assign(choice, word);
    bool alone = true;
    for (char **other = names; *other; other++)
        if (strstr(*other, word) && !g_str_equal(*other, wanted))
            alone &= add_skip(choice, wanted, *other);
    return alone;
}

char *rustdoc_choice(GStrv names, size_t index) {
    for (size_t i = 0; i < index; i++)
        if (g_str_equal(names[i], names[index]))
            return NULL;
    g_auto(GStrv) words = g_strsplit(names[index], " ", -1);
    GString *choice = g_string_new(NULL);
    for (guint i = g_strv_length(words); i-- > 0;)
        if (*words[i] && *words[i] != '-' && choose_by(words[i], names[index], names, choice))
            break;
    return g_string_free(choice, FALSE);
}

/* Its arguments are where to keep the test's program, and that program with its arguments. */
static const char keep_and_run[] =
    "cp \"$1\" \"$0.$$\" && mv -f \"$0.$$\" \"$0\" && shift && exec \"$0\" \"$@\"";

static bool is_writable_folder(const char *folder) {
    return g_mkdir_with_parents(folder, 0777) == 0 && access(folder, W_OK) == 0;
}

/* The same for each run of a test, so that the programs do not pile up. */
static char *place_to_keep(const DescribedTest *rustdoc, const char *const *arguments,
                           const char *tool, const char *fallback) {
    g_autofree char *words = g_strjoinv(" ", (GStrv)arguments);
    g_autofree char *test = g_strconcat(rustdoc->name, " ", words, NULL);
    g_autofree char *folder = g_canonicalize_filename("../doctests", tool);
    if (!is_writable_folder(folder) &&
        (g_str_equal(fallback, DEFINITION_FOLDER) || is_writable_folder(fallback)))
        return g_build_filename(fallback, "doctest", NULL);
    ContentHash hash = content_hash(bytes_of_text(test));
    return g_strdup_printf("%s/%.16s", folder, content_hash_text(&hash).text);
}

void rustdoc_add_command(GStrvBuilder *command, const DescribedTest *rustdoc,
                         const char *const *arguments, const char *fallback) {
    for (size_t i = 0; i < rustdoc->n_command; i++) {
        g_strv_builder_add(command, rustdoc->command[i]);
        if (!g_str_equal(rustdoc->command[i], "--test-runtool") || i + 1 == rustdoc->n_command)
            continue;
        g_autofree char *kept = place_to_keep(rustdoc, arguments, rustdoc->command[++i], fallback);
        g_strv_builder_add_many(command, "/bin/sh", "--test-runtool-arg=-c", "--test-runtool-arg",
                                keep_and_run, "--test-runtool-arg", kept, NULL);
    }
    /* From the edition 2024 on, rustdoc would compile all the crate's tests into one program, each
     * time. This option of the harness makes it compile only the one that runs. */
    g_strv_builder_add(command, "--test-args=--show-output");
    for (; *arguments; arguments++)
        g_strv_builder_add_many(command, "--test-args", *arguments, NULL);
}
