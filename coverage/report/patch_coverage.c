#include "coverage/report/patch_coverage.h"

#include "coverage/diff/added_lines.h"
#include "coverage/query/test_changes.h"
#include "coverage/query/test_files.h"
#include "coverage/report/file_detail.h"
#include "coverage/report/notes.h"
#include "shared/base/order.h"
#include "shared/os/paths.h"

void patch_coverage_free(PatchCoverage *coverage) {
    if (!coverage)
        return;
    g_free(coverage->root);
    g_array_unref(coverage->files);
    g_array_unref(coverage->missed);
    g_array_unref(coverage->one_way);
    g_clear_pointer(&coverage->own_tests, g_ptr_array_unref);
    g_array_unref(coverage->by_others);
    g_ptr_array_unref(coverage->notes);
    g_free(coverage);
}

/* ---- Where the patch's paths start ---- */

static char *path_under(const char *root, const char *path) {
    return g_canonicalize_filename(path, root);
}

/* The checkout's top as the job spells it, which may be through a link; NULL if the job has no
 * source there. */
static char *top_in_job(const Bundle *bundle, const char *top) {
    for (guint i = 0; i < bundle->files->len; i++) {
        const char *path = g_array_index(bundle->files, BundleFile, i).path;
        if (path_is_within(path, top))
            return g_strdup(top);
    }
    for (guint i = 0; i < bundle->files->len; i++) {
        const char *path = g_array_index(bundle->files, BundleFile, i).path;
        g_autofree char *real = path_resolve(path);
        if (path_is_within(real, top) && g_str_has_suffix(path, real + strlen(top)))
            return g_strndup(path, strlen(path) - strlen(real + strlen(top)));
    }
    return NULL;
}

static bool any_exists_under(const char *top, const GPtrArray *changed) {
    for (guint i = 0; i < changed->len; i++) {
        g_autofree char *path = path_under(top, ((AddedLines *)changed->pdata[i])->path);
        if (g_file_test(path, G_FILE_TEST_EXISTS))
            return true;
    }
    return false;
}

/* A source whose path ends as a changed file's votes for the rest of its path. The vote of one that
 * has the added lines outweighs all that do not. */
static GTree *vote_for_roots(const Bundle *bundle, const GPtrArray *changed) {
    GTree *votes = g_tree_new_full(compare_string_keys, NULL, g_free, NULL);
    for (guint i = 0; i < changed->len; i++) {
        const AddedLines *added = changed->pdata[i];
        for (guint k = 0; added->lines->len > 0 && k < bundle->files->len; k++) {
            const BundleFile *file = &g_array_index(bundle->files, BundleFile, k);
            if (!path_ends_with(file->path, added->path) || g_path_is_absolute(added->path))
                continue;
            g_autoptr(GBytes) text = bundle_text(bundle, file, NULL);
            bool fits = text && added_lines_misfit(added, bytes_of(text)) == 0;
            char *root = g_strndup(file->path, strlen(file->path) - strlen(added->path));
            size_t count = GPOINTER_TO_SIZE(g_tree_lookup(votes, root));
            g_tree_insert(votes, root, GSIZE_TO_POINTER(count + (fits ? changed->len + 1 : 1)));
        }
    }
    return votes;
}

static char *find_root(const PatchQuestion *question, const GPtrArray *changed, GError **error) {
    if (!question->top)
        return g_strdup("/");
    const Bundle *bundle = question->figures->bundle;
    g_autofree char *top = top_in_job(bundle, question->top);
    if (top && any_exists_under(question->top, changed))
        return g_steal_pointer(&top);
    g_autoptr(GTree) votes = vote_for_roots(bundle, changed);
    const char *best = question->top;
    const char *rival = NULL;
    size_t most = 0;
    for (GTreeNode *node = g_tree_node_first(votes); node; node = g_tree_node_next(node)) {
        size_t count = GPOINTER_TO_SIZE(g_tree_node_value(node));
        if (count > most) {
            best = g_tree_node_key(node);
            rival = NULL;
            most = count;
        } else if (count == most) {
            rival = g_tree_node_key(node);
        }
    }
    if (!rival)
        return g_canonicalize_filename(best, NULL);
    fail(error, ERROR_INVALID,
         "the diff's paths fit under both %s and %s. Run in the checkout, and name it with --remap",
         best, rival);
    return NULL;
}

/* ---- The patch's own tests ---- */

static bool names_a_file(const char *test, const GPtrArray *changed) {
    for (guint i = 0; i < changed->len; i++) {
        const char *path = ((const AddedLines *)changed->pdata[i])->path;
        const char *slash = strrchr(path, '/');
        if (strstr(test, slash ? slash + 1 : path) && test_names_file(test, path))
            return true;
    }
    return false;
}

static GPtrArray *find_own_tests(const PatchQuestion *question, const GPtrArray *changed) {
    g_autoptr(GHashTable) fresh = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; question->new_tests && i < question->new_tests->len; i++)
        g_hash_table_add(fresh, g_strdup(question->new_tests->pdata[i]));
    for (guint i = 0; i < question->patch->len; i++) {
        g_auto(TestChanges) changes =
            test_changes_of(job_tests_index(question->tests), question->patch->pdata[i],
                            (const char *[]){question->top, NULL});
        for (guint k = 0; k < changes.present->len; k++)
            g_hash_table_add(fresh, g_strdup(changes.present->pdata[k]));
    }
    const GPtrArray *names = job_tests_names(question->tests);
    GPtrArray *own = g_ptr_array_new();
    for (guint i = 0; i < names->len; i++)
        if (g_hash_table_contains(fresh, names->pdata[i]) || names_a_file(names->pdata[i], changed))
            g_ptr_array_add(own, names->pdata[i]);
    return own;
}

/* ---- One file ---- */

typedef struct {
    const PatchQuestion *question;
    PatchCoverage *result;
    const TestSet *own;   /* NULL if the patch has no test that is known */
    GPtrArray *unchecked; /* paths in the patch, for the notes */
    GPtrArray *newer;
} Measuring;

static void measure_lines(Measuring *measuring, const FileFigures *file, const AddedLines *added,
                          const SourceCoverage *coverage) {
    PatchCoverage *result = measuring->result;
    g_autoptr(FileTests) tests =
        measuring->own ? file_tests_new(measuring->question->tests, file) : NULL;
    Share share = {0};
    for (guint i = 0; i < added->lines->len; i++) {
        uint32_t line = g_array_index(added->lines, AddedLine, i).number;
        const LineRun *run = lines_find(coverage->lines, line);
        if (!run)
            continue;
        share.count++;
        share.covered += run->count > 0;
        if (run->count == 0)
            places_add_line(result->missed, file->path, coverage, line);
        else if (tests && file_tests_reach(tests, line, measuring->own))
            result->own_lines++;
        else if (tests)
            places_add_line(result->by_others, file->path, coverage, line);
    }
    result->lines.count += share.count;
    result->lines.covered += share.covered;
    if (share.count > 0)
        g_array_append_val(result->files, ((PatchFile){file->path, share}));
}

static const char *remark_on(const Point *taken) {
    if (taken->macro_key)
        return taken->outcome ? "never false, in a macro" : "never true, in a macro";
    return taken->outcome ? "never false" : "never true";
}

/* One use of a macro is listed once, however many conditions it has. */
static void find_one_way(GArray *places, const char *path, const AddedLines *added,
                         const SourceCoverage *coverage) {
    const Point *all = (const Point *)coverage->branches->data;
    const AddedLine *lines = (const AddedLine *)added->lines->data;
    uint64_t listed = 0;
    for (guint i = 0, next = 0; i + 1 < coverage->branches->len; i++) {
        Extent extent = all[i].extent;
        while (next < added->lines->len && lines[next].number < extent.first_line)
            next++;
        if (next == added->lines->len || lines[next].number > extent.last_line ||
            !points_are_one_condition(&all[i], &all[i + 1]) ||
            (all[i].count > 0) == (all[i + 1].count > 0) || extent_start(&extent) == listed)
            continue;
        listed = extent_start(&extent);
        extent.last_line = extent.first_line;
        places_add(places, path, coverage, extent)->remark =
            remark_on(all[i].count ? &all[i] : &all[i + 1]);
    }
}

static bool measure_file(Measuring *measuring, const FileFigures *file, const AddedLines *added,
                         GError **error) {
    const Figures *figures = measuring->question->figures;
    g_autoptr(GBytes) text = NULL;
    if (!file_text(figures, file, &text, error))
        return false;
    uint32_t misfit = text ? added_lines_misfit(added, bytes_of(text)) : 0;
    if (misfit)
        return fail(error, ERROR_INVALID,
                    "line %u of %s is not what the diff puts there. The diff must end at the "
                    "sources that the job was built from",
                    misfit, file->path);
    if (!text || file->stored->is_newer)
        g_ptr_array_add(text ? measuring->newer : measuring->unchecked, (char *)added->path);
    g_autoptr(SourceCoverage) coverage =
        file_coverage(figures, file, SOURCE_LINES | SOURCE_BRANCHES, error);
    if (!coverage)
        return false;
    measure_lines(measuring, file, added, coverage);
    find_one_way(measuring->result->one_way, file->path, added, coverage);
    return true;
}

/* ---- The whole ---- */

/* Whether it ends as a source of the job does that defines functions. */
static bool looks_like_source(const Bundle *bundle, const char *path) {
    const char *ending = strrchr(path, '.');
    for (guint i = 0; ending && i < bundle->files->len; i++) {
        const BundleFile *file = &g_array_index(bundle->files, BundleFile, i);
        if (file->totals.of[MEASURE_FUNCTIONS].count > 0 && g_str_has_suffix(file->path, ending))
            return true;
    }
    return false;
}

static void note_untracked(const PatchQuestion *question, PatchCoverage *result) {
    g_autoptr(GPtrArray) sources = g_ptr_array_new();
    for (char **name = question->untracked; name && *name; name++) {
        g_autofree char *path = path_under(result->root, *name);
        const FileFigures *file = g_tree_lookup(question->figures->files, path);
        if (file && !file->is_generated)
            g_ptr_array_add(sources, *name);
    }
    notes_add(result->notes, sources, "Sources that git does not track are NOT in the patch");
}

static bool measure_files(Measuring *measuring, const GPtrArray *changed, GError **error) {
    const PatchQuestion *question = measuring->question;
    const Bundle *bundle = question->figures->bundle;
    PatchCoverage *result = measuring->result;
    g_autoptr(GPtrArray) unknown = g_ptr_array_new();
    for (guint i = 0; i < changed->len; i++) {
        const AddedLines *added = changed->pdata[i];
        if (added->lines->len == 0)
            continue;
        g_autofree char *path = path_under(result->root, added->path);
        const FileFigures *file = g_tree_lookup(question->figures->files, path);
        if (file && !measure_file(measuring, file, added, error))
            return false;
        if (!file && !bundle_find_file(bundle, path) && scope_covers(question->scope, path) &&
            looks_like_source(bundle, path))
            g_ptr_array_add(unknown, (char *)added->path);
    }
    notes_add(
        result->notes, unknown,
        "Changed sources are NOT COUNTED if no program that the tests ran has code from them");
    notes_add(result->notes, measuring->newer,
              "Sources are newer than their programs, so the patch may not have been built");
    notes_add(result->notes, measuring->unchecked,
              "The text of sources is not known, so the patch was not checked against them");
    note_untracked(question, result);
    return true;
}

PatchCoverage *patch_coverage_new(const PatchQuestion *question, GError **error) {
    g_autoptr(GPtrArray) changed = added_lines_of(question->patch);
    g_autoptr(PatchCoverage) result = g_new(PatchCoverage, 1);
    *result = (PatchCoverage){.root = find_root(question, changed, error),
                              .files = g_array_new(FALSE, FALSE, sizeof(PatchFile)),
                              .missed = places_new(),
                              .one_way = places_new(),
                              .by_others = places_new(),
                              .notes = notes_new()};
    if (!result->root)
        return NULL;
    if (question->top && job_tests_index(question->tests))
        result->own_tests = find_own_tests(question, changed);
    g_autoptr(TestSet) own = result->own_tests && result->own_tests->len > 0
                                 ? job_tests_choose(question->tests, result->own_tests)
                                 : NULL;
    g_autoptr(GPtrArray) unchecked = g_ptr_array_new();
    g_autoptr(GPtrArray) newer = g_ptr_array_new();
    return measure_files(&(Measuring){question, result, own, unchecked, newer}, changed, error) &&
                   job_tests_check(question->tests, error)
               ? g_steal_pointer(&result)
               : NULL;
}

json_t *patch_coverage_to_json(const PatchCoverage *coverage) {
    json_t *object =
        json_pack("{s:o,s:o,s:o}", "lines", share_to_json(coverage->lines), "missed",
                  places_to_json(coverage->missed), "one_way", places_to_json(coverage->one_way));
    if (!coverage->own_tests)
        return object;
    json_object_set_new(object, "own_tests", names_to_json(coverage->own_tests));
    json_object_set_new(object, "own_lines",
                        share_to_json((Share){coverage->own_lines, coverage->lines.count}));
    json_object_set_new(object, "by_other_tests", places_to_json(coverage->by_others));
    return object;
}
