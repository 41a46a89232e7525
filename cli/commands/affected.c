#include "cli/commands/commands.h"
#include "cli/commands/question.h"
#include "cli/options/diff_option.h"
#include "cli/options/options.h"
#include "cli/options/project_file.h"
#include "coverage/diff/git.h"
#include "coverage/query/impact.h"
#include "coverage/query/source_root.h"
#include "shared/base/plain_text.h"
#include "shared/os/files.h"

#include <fnmatch.h>

static const Usage usage = {
    .summary =
        "Prints the tests that a change can reach, the most specific first, as --tests-from reads\n"
        "them. With a bundle, lines that have moved since the job are followed. With an index,\n"
        "the change must start from the job's sources. Changed lines that no test reaches are\n"
        "named on standard error. So are changes that coverage cannot judge, such as a build\n"
        "flag; the exit code is then 3.",
    .examples = "  covfarm affected --per-test mc.index --diff HEAD > tests.txt\n"
                "  covfarm affected --per-test mc.index --diff fix.patch --or-all --ignore '*.md'\n"
                "  git show | covfarm affected --per-test mc.index --diff -\n",
};

typedef struct {
    char *index;
    char *diff;
    char *source_root;
    GStrv ignored;
    gboolean or_all;
} Settings;

static void settings_clear(Settings *settings) {
    g_free(settings->index);
    g_free(settings->diff);
    g_free(settings->source_root);
    g_strfreev(settings->ignored);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Settings, settings_clear)

/* A shell completes a folder as "docs/" or "./docs/". */
static bool is_ignored(const char *glob, const char *path) {
    g_autofree char *plain = g_canonicalize_filename(glob, "/");
    return fnmatch(g_path_is_absolute(glob) ? plain : plain + 1, path, FNM_LEADING_DIR) == 0;
}

static Patch *read_patch(const Settings *settings, GError **error) {
    g_autofree char *text = diff_read(settings->diff, error);
    if (!text)
        return NULL;
    Patch *patch = patch_parse(text, error);
    if (!patch) {
        g_prefix_error(error, "--diff %s: ", settings->diff);
        return NULL;
    }
    for (char **glob = settings->ignored; glob && *glob; glob++)
        for (guint i = patch->len; i-- > 0;)
            if (is_ignored(*glob, ((ChangedFile *)patch->pdata[i])->path))
                g_ptr_array_remove_index(patch, i);
    return patch;
}

static char *find_root(const Settings *settings, const TestIndex *index, const Patch *patch,
                       const char *top, GError **error) {
    if (settings->source_root)
        return source_root_named(index, settings->source_root);
    g_autofree char *local = g_build_filename(top, "/", NULL);
    char *root = source_root_infer(index, patch, top, error);
    if (root && *root && !g_str_equal(root, local))
        g_printerr("covfarm: taking the diff's paths to be under the index's %s\n", root);
    return root;
}

static void print_findings(const GArray *findings, const char *heading) {
    if (findings->len > 0)
        g_printerr("covfarm: %s:\n", heading);
    for (guint i = 0; i < findings->len; i++) {
        const Finding *finding = &g_array_index(findings, Finding, i);
        g_autoptr(GString) line = g_string_new(finding->path);
        if (finding->first_line > 0)
            g_string_append_printf(line, ":%u", finding->first_line);
        if (finding->last_line > finding->first_line)
            g_string_append_printf(line, "-%u", finding->last_line);
        if (finding->remark)
            g_string_append_printf(line, ": %s", finding->remark);
        g_printerr("  %s\n", line->str);
    }
}

static void print_reasons(const Impact *impact, guint listed) {
    static const char *const texts[] = {
        [REASON_CHANGED] = "changed, or naming a changed file",
        [REASON_LINE] = "at a changed line",
        [REASON_NEARBY] = "near one",
        [REASON_FILE] = "elsewhere in a changed file",
        [REASON_UNCERTAIN] = "whose coverage is not all known",
        [REASON_NONE] = "for --or-all",
    };
    guint counts[G_N_ELEMENTS(texts)] = {0};
    for (guint i = 0; i < listed; i++)
        counts[g_array_index(impact->choices, Choice, i).reason]++;
    g_autoptr(GString) reasons = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        if (counts[i] > 0)
            g_string_append_printf(reasons, "%s %u %s", reasons->len ? ";" : ":", counts[i],
                                   texts[i]);
    g_printerr("covfarm: %u of %u tests (%.1f%%)%s\n", listed, impact->choices->len,
               100.0 * listed / MAX(impact->choices->len, 1), reasons->str);
    if (impact->new_tests->len > 0)
        g_printerr("covfarm: and %u that the index does not know yet\n", impact->new_tests->len);
}

static ExitCode print_impact(const TestIndex *index, const Impact *impact, bool or_all) {
    bool judged = impact->unjudged->len == 0;
    guint listed = !judged && or_all ? impact->choices->len : impact->chosen;
    for (guint i = 0; i < impact->new_tests->len; i++)
        print_answer("%s\n", (const char *)impact->new_tests->pdata[i]);
    for (guint i = 0; i < listed; i++)
        print_answer("%s\n",
                     index_tests(index)[g_array_index(impact->choices, Choice, i).test].name);
    ExitCode code = question_close(index);
    print_findings(impact->moved, "these files changed between the job and the diff. Their lines "
                                  "are followed, but only the diff chooses tests");
    print_findings(impact->unreached, "no test reaches these lines, as numbered before the change");
    print_findings(impact->unjudged, "coverage cannot judge these changes");
    print_findings(
        impact->unnamed,
        "these files may add tests that cannot be listed by name, so run the whole suite");
    print_reasons(impact, listed);
    if (!judged && !or_all)
        g_printerr("covfarm: other tests may be affected too; --or-all lists them, and --ignore "
                   "passes over files that cannot matter\n");
    return (judged || or_all) && impact->unnamed->len == 0 ? code : EXIT_INCOMPLETE;
}

ExitCode command_affected(int argc, char **argv) {
    g_auto(Settings) settings = {0};
    const GOptionEntry entries[] = {
        PER_TEST_OPTION(&settings.index),
        {"diff", 0, 0, G_OPTION_ARG_FILENAME, &settings.diff,
         "A unified diff (- is standard input), or what 'git diff REV' shows", "PATCH|REV"},
        {"or-all", 0, 0, G_OPTION_ARG_NONE, &settings.or_all,
         "If a change cannot be judged, list all other tests too, and exit 0", NULL},
        {"ignore", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &settings.ignored,
         "Pass over changes to these files or folders", "GLOB"},
        {"source-root", 0, OPTION_PATH, G_OPTION_ARG_FILENAME, &settings.source_root,
         "Where the diff's paths started when the programs were built (default: inferred)", "DIR"},
        G_OPTION_ENTRY_NULL,
    };
    g_autoptr(GError) error = NULL;
    g_autoptr(GOptionContext) context = options_new(&usage, entries);
    if (project_file_parse(context, SECTION_JOB_OUTPUTS, argc, argv, &error) && !settings.diff)
        fail(&error, ERROR_INVALID, "name the change with --diff; see '%s --help'",
             g_get_prgname());
    g_autoptr(Bundle) bundle = NULL;
    g_autoptr(TestIndex) index = error ? NULL : question_open(settings.index, &bundle, &error);
    g_autoptr(GPtrArray) patch = index && settings.diff ? read_patch(&settings, &error) : NULL;
    g_autofree char *top = patch ? git_top() : NULL;
    g_autofree char *root = patch ? find_root(&settings, index, patch, top, &error) : NULL;
    if (!root)
        return report_error(error, EXIT_USAGE);
    g_autoptr(Impact) impact = impact_of(index, bundle, patch, root, top);
    return question_check(index, &error) ? print_impact(index, impact, settings.or_all)
                                         : report_error(error, EXIT_USAGE);
}
