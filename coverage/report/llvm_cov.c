/* llvm-cov's own list of sources is not used: it drops paths that do not exist here, and then
 * reports on everything. Nor is more than one -path-equivalence, which older ones lack. */
#include "coverage/report/llvm_cov.h"

#include "coverage/report/llvm_cov_pages.h"
#include "shared/base/json.h"
#include "shared/binary/binary.h"
#include "shared/llvm/tools.h"
#include "shared/os/files.h"

#include <errno.h>
#include <unistd.h>

struct LlvmCov {
    char *program;
    GStrv inputs; /* the words that name the profile and the binaries */
    const Scope *scope;
    GHashTable *sources; /* each path as the build recorded it -> the one here */
};

LlvmCov *llvm_cov_new(const char *program, const char *profile, const GPtrArray *binaries,
                      const Scope *scope, GError **error) {
    char *path = g_find_program_in_path(program);
    if (!path) {
        fail(error, ERROR_INVALID, "--llvm-cov: there is no program %s", program);
        return NULL;
    }
    g_autoptr(GStrvBuilder) inputs = g_strv_builder_new();
    g_strv_builder_add_many(inputs, "-instr-profile", profile, NULL);
    for (guint i = 0; i < binaries->len; i++) {
        if (i > 0)
            g_strv_builder_add(inputs, "-object");
        g_strv_builder_add(inputs, binary_facts(binaries->pdata[i])->path);
    }
    LlvmCov *cov = g_new(LlvmCov, 1);
    *cov = (LlvmCov){path, g_strv_builder_end(inputs), scope,
                     g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free)};
    return cov;
}

void llvm_cov_free(LlvmCov *cov) {
    if (!cov)
        return;
    g_free(cov->program);
    g_strfreev(cov->inputs);
    g_hash_table_unref(cov->sources);
    g_free(cov);
}

/* ---- Running it ---- */

static GStrvBuilder *command_new(const LlvmCov *cov, const char *action, const char *option) {
    GStrvBuilder *words = g_strv_builder_new();
    g_strv_builder_add_many(words, cov->program, action, option, NULL);
    g_strv_builder_addv(words, (const char **)cov->inputs);
    return words;
}

static GBytes *command_run(GStrvBuilder *words, GError **error) {
    g_auto(GStrv) argv = g_strv_builder_end(words);
    return llvm_tool_output((const char *const *)argv, error);
}

/* llvm-cov tries each pattern on each file, so a folder without a wanted file gets just one. */
static void ignore_the_others(const LlvmCov *cov, const Figures *figures, GStrvBuilder *words) {
    g_autoptr(GHashTable) needed = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GPtrArray) others = g_ptr_array_new();
    GHashTableIter sources;
    g_hash_table_iter_init(&sources, cov->sources);
    for (void *recorded, *local; g_hash_table_iter_next(&sources, &recorded, &local);) {
        if (!g_tree_lookup(figures->files, local)) {
            g_ptr_array_add(others, recorded);
            continue;
        }
        for (char *slash = recorded; (slash = strchr(slash, '/')); slash++)
            g_hash_table_add(needed, g_strndup(recorded, (size_t)(slash - (char *)recorded)));
    }
    g_autoptr(GHashTable) ignored = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < others->len; i++) {
        char *top = g_strdup(others->pdata[i]);
        for (char *slash; (slash = strrchr(top, '/')) && slash > top;) {
            *slash = '\0';
            if (g_hash_table_contains(needed, top)) {
                *slash = '/';
                break;
            }
        }
        g_autofree char *escaped = g_regex_escape_string(top, -1);
        g_autofree char *pattern = g_strconcat("^", escaped, "(/|$)", NULL);
        if (g_hash_table_add(ignored, top))
            g_strv_builder_add_many(words, "-ignore-filename-regex", pattern, NULL);
    }
}

/* ---- Figures ---- */

bool llvm_cov_measure(LlvmCov *cov, Figures *figures, GError **error) {
    g_autoptr(GStrvBuilder) words = command_new(cov, "export", "-summary-only");
    g_autoptr(GBytes) text = command_run(words, error);
    if (!text)
        return false;
    json_auto_t *export = json_loadb(g_bytes_get_data(text, NULL), g_bytes_get_size(text), 0, NULL);
    const json_t *files =
        json_object_get(json_array_get(json_object_get(export, "data"), 0), "files");
    bool understood = json_is_array(files);
    for (size_t i = 0; understood && i < json_array_size(files); i++) {
        const char *recorded = json_text_at(json_array_get(files, i), "filename");
        char *local = scope_local_path(cov->scope, recorded);
        g_hash_table_insert(cov->sources, g_strdup(recorded), local);
        Shares shares;
        understood =
            shares_from_json(json_object_get(json_array_get(files, i), "summary"), &shares);
        shares_add(&figures_file(figures, local)->shares, &shares);
    }
    return understood ||
           fail(error, ERROR_INVALID, "%s did not print what llvm-cov export does", cov->program);
}

/* ---- lcov ---- */

bool llvm_cov_write_lcov(const LlvmCov *cov, const Figures *figures, FILE *out, GError **error) {
    g_autoptr(GStrvBuilder) words = command_new(cov, "export", "-format=lcov");
    ignore_the_others(cov, figures, words);
    g_autoptr(GBytes) text = command_run(words, error);
    if (!text)
        return false;
    size_t left;
    for (const char *line = g_bytes_get_data(text, &left); left > 0;) {
        const char *end = memchr(line, '\n', left);
        size_t size = end ? (size_t)(end - line) + 1 : left;
        if (end && size > strlen("SF:") && memcmp(line, "SF:", strlen("SF:")) == 0) {
            g_autofree char *entry = g_strndup(line, size - 1);
            g_autofree char *local = scope_local_path(cov->scope, entry + strlen("SF:"));
            fprintf(out, "SF:%s\n", local);
        } else {
            fwrite(line, 1, size, out);
        }
        line += size;
        left -= size;
    }
    return true;
}

/* ---- HTML ---- */

/* llvm-cov puts recorded paths after a folder's, ".." and all, both to read sources and to write
 * pages. This is a subfolder, such as "up/up/" or "", that none of them can leave. */
static char *room_to_climb(const LlvmCov *cov) {
    GString *room = g_string_new(NULL);
    size_t depth = 0;
    GHashTableIter sources;
    g_hash_table_iter_init(&sources, cov->sources);
    for (void *recorded; g_hash_table_iter_next(&sources, &recorded, NULL);) {
        size_t climbs = 0;
        for (const char *at = recorded; (at = strstr(at, "../")); at++)
            climbs++;
        for (; depth < climbs; depth++)
            g_string_append(room, LLVM_COV_ROOM);
    }
    return g_string_free(room, FALSE);
}

/* Gives each recorded path, under `root`, a link to the file here. */
static bool link_sources(const LlvmCov *cov, const char *root, GError **error) {
    if (g_mkdir_with_parents(root, 0700) != 0)
        return fail_errno(error, "cannot make %s", root);
    GHashTableIter sources;
    g_hash_table_iter_init(&sources, cov->sources);
    for (void *recorded, *local; g_hash_table_iter_next(&sources, &recorded, &local);) {
        g_autofree char *joined = g_build_filename(root, recorded, NULL);
        g_autofree char *link = g_canonicalize_filename(joined, NULL);
        g_autofree char *folder = g_path_get_dirname(link);
        if ((g_mkdir_with_parents(folder, 0700) != 0 || symlink(local, link) != 0) &&
            errno != EEXIST)
            return fail_errno(error, "cannot make %s", link);
    }
    return true;
}

static void add_page_options(const LlvmCov *cov, const Figures *figures, GStrvBuilder *words) {
    g_strv_builder_add_many(words, "-show-branches=count", "-show-instantiations=false", NULL);
    if (figures_total(figures).of[MEASURE_MCDC].count > 0)
        g_strv_builder_add_many(words, "-show-mcdc", "-show-mcdc-summary", NULL);
    if (figures->incomplete)
        g_strv_builder_add(words, "-project-title=INCOMPLETE");
    ignore_the_others(cov, figures, words);
}

bool llvm_cov_write_html(const LlvmCov *cov, const Figures *figures, const char *folder,
                         GError **error) {
    g_autofree char *scratch = g_dir_make_tmp("covfarm-XXXXXX", error);
    if (!scratch)
        return false;
    llvm_cov_pages_remove(folder);
    g_autofree char *room = room_to_climb(cov);
    g_autofree char *root = g_build_filename(scratch, room, NULL);
    g_autofree char *pages = g_build_filename(folder, room, NULL);
    g_autofree char *equivalence = g_strconcat("-path-equivalence=.,", root, NULL);
    g_autoptr(GStrvBuilder) words = command_new(cov, "show", "-format=html");
    g_strv_builder_add_many(words, "-output-dir", pages, NULL);
    add_page_options(cov, figures, words);
    if (cov->scope->remaps)
        g_strv_builder_add(words, equivalence);
    g_autoptr(GBytes) printed =
        !cov->scope->remaps || link_sources(cov, root, error) ? command_run(words, error) : NULL;
    remove_tree(scratch);
    return printed && llvm_cov_pages_mend(folder, room, error);
}
