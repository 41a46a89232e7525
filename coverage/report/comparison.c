#include "coverage/report/comparison.h"

#include "coverage/diff/renames.h"
#include "coverage/report/changes.h"
#include "coverage/report/file_detail.h"
#include "coverage/report/followed_lines.h"
#include "coverage/report/functions.h"
#include "coverage/report/narrowing.h"
#include "coverage/report/notes.h"
#include "coverage/report/programs.h"
#include "shared/base/order.h"

void comparison_free(Comparison *comparison) {
    if (!comparison)
        return;
    g_clear_pointer(&comparison->files, g_array_unref);
    g_clear_pointer(&comparison->functions, g_array_unref);
    g_array_unref(comparison->lost);
    g_array_unref(comparison->untested);
    g_ptr_array_unref(comparison->dropped);
    g_ptr_array_unref(comparison->added_tests);
    g_ptr_array_unref(comparison->removed_tests);
    g_ptr_array_unref(comparison->notes);
    g_free(comparison);
}

typedef struct {
    ComparedJob before;
    ComparedJob now;
    Comparison *result;
    const TestSet *chosen; /* with is_by_tests */
    GArray *pairs;         /* of FilePair */
} Comparing;

/* ---- Like with like ---- */

static bool fail_unlike(const GPtrArray *options, const char *remedy, GError **error) {
    g_autoptr(GString) list = g_string_new(NULL);
    for (guint i = 0; i < options->len; i++)
        g_string_append_printf(list, "%s%s", i ? ", " : "", (char *)options->pdata[i]);
    return fail(error, ERROR_INVALID,
                "the two jobs differ in %s, so what one of them left out would look lost or "
                "gained.\n  %s --allow-narrowed compares them as they are",
                list->str, remedy);
}

/* Whether the earlier job can say what the later one's tests reached. One that it lacks must be
 * new, which is sure only if no option narrowed it. */
static bool can_compare_by_tests(const Comparing *comparing) {
    json_auto_t *whole = json_object();
    g_autoptr(GPtrArray) options =
        narrowing_differences(comparing->before.figures->narrowed_by, whole, false);
    return job_tests_index(comparing->before.tests) && comparing->result->has_tests &&
           (options->len == 0 || comparing->result->added_tests->len == 0);
}

static bool check_likeness(const Comparing *comparing, bool as_they_are, GError **error) {
    const json_t *before = comparing->before.figures->narrowed_by;
    const json_t *now = comparing->now.figures->narrowed_by;
    Comparison *result = comparing->result;
    if (!before || !now) {
        if (json_object_size(before) + json_object_size(now) > 0)
            notes_add(result->notes, NULL,
                      "One job ran only part of its suite, and the other does not say what it "
                      "ran, so a loss or gain may be none");
        return true;
    }
    g_autoptr(GPtrArray) of_code = narrowing_differences(before, now, true);
    g_autoptr(GPtrArray) of_tests = narrowing_differences(before, now, false);
    if (as_they_are) {
        g_ptr_array_extend_and_steal(of_code, g_steal_pointer(&of_tests));
        notes_add(result->notes, of_code,
                  "The jobs were narrowed differently, so a loss or gain may be none");
        return true;
    }
    if (of_code->len > 0)
        return fail_unlike(of_code, "Run both with the same options;", error);
    result->is_by_tests = of_tests->len > 0;
    return !result->is_by_tests || can_compare_by_tests(comparing) ||
           fail_unlike(of_tests,
                       "A job with fewer tests can be compared with an earlier one as bundles, if "
                       "that ran with --per-test;",
                       error);
}

/* ---- Pairs of files ---- */

static void pair_clear(void *pair) {
    g_array_unref(((FilePair *)pair)->lost);
    g_array_unref(((FilePair *)pair)->untested);
}

static void add_pair(GArray *pairs, FileFigures *before, FileFigures *now) {
    FilePair pair = {.before = before, .now = now, .lost = places_new(), .untested = places_new()};
    g_array_append_val(pairs, pair);
}

/* The files that only one job has, with their texts. One whose text is not known gets none. */
typedef struct {
    GArray *texts; /* of NamedText */
    GPtrArray *memory;
} LoneFiles;

static void lone_files_clear(LoneFiles *lone) {
    g_clear_pointer(&lone->texts, g_array_unref);
    g_clear_pointer(&lone->memory, g_ptr_array_unref);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(LoneFiles, lone_files_clear)

static bool find_lone_files(const Figures *figures, const Figures *other, LoneFiles *lone,
                            GError **error) {
    *lone = (LoneFiles){g_array_new(FALSE, FALSE, sizeof(NamedText)),
                        g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref)};
    g_autoptr(GPtrArray) files = figures_list(figures);
    for (guint i = 0; i < files->len; i++) {
        const FileFigures *file = files->pdata[i];
        GBytes *text = NULL;
        if (g_tree_lookup(other->files, file->path))
            continue;
        if (figures->bundle && !file_text(figures, file, &text, error))
            return false;
        g_ptr_array_add(lone->memory, text);
        g_array_append_val(lone->texts,
                           ((NamedText){file->path, text ? bytes_of(text) : (Bytes){0}}));
    }
    return true;
}

static bool pair_files(const Comparing *comparing, GError **error) {
    const Figures *before = comparing->before.figures;
    const Figures *now = comparing->now.figures;
    g_auto(LoneFiles) gone = {0};
    g_auto(LoneFiles) come = {0};
    if (!find_lone_files(before, now, &gone, error) || !find_lone_files(now, before, &come, error))
        return false;
    g_autoptr(GPtrArray) origins = renames_find(gone.texts, come.texts);
    g_autoptr(GPtrArray) files = figures_list(now);
    for (guint i = 0, lone = 0; i < files->len; i++) {
        FileFigures *file = files->pdata[i];
        FileFigures *earlier = g_tree_lookup(before->files, file->path);
        const NamedText *origin = earlier ? NULL : origins->pdata[lone++];
        add_pair(comparing->pairs, origin ? g_tree_lookup(before->files, origin->path) : earlier,
                 file);
    }
    for (guint i = 0; i < gone.texts->len; i++) {
        const NamedText *file = &g_array_index(gone.texts, NamedText, i);
        if (!g_ptr_array_find(origins, file, NULL))
            add_pair(comparing->pairs, g_tree_lookup(before->files, file->path), NULL);
    }
    return true;
}

/* ---- Lines ---- */

static bool follow_pair(FileFigures *file G_GNUC_UNUSED, size_t number, void *context,
                        GError **error) {
    const Comparing *comparing = context;
    return file_pair_follow(&g_array_index(comparing->pairs, FilePair, number), comparing->before,
                            comparing->now, comparing->chosen, error);
}

static bool follow_lines(Comparing *comparing, GError **error) {
    Comparison *result = comparing->result;
    FilePair *pairs = (FilePair *)comparing->pairs->data;
    g_autoptr(GPtrArray) files = g_ptr_array_new();
    for (guint i = 0; i < comparing->pairs->len; i++)
        g_ptr_array_add(files, pairs[i].now ? pairs[i].now : pairs[i].before);
    if (!files_visit(files, follow_pair, comparing, error))
        return false;
    g_autoptr(GPtrArray) unfollowed = g_ptr_array_new();
    for (guint i = 0; i < comparing->pairs->len; i++) {
        places_take(result->lost, pairs[i].lost);
        places_take(result->untested, pairs[i].untested);
        result->gained += pairs[i].gained;
        if (!pairs[i].is_followed)
            g_ptr_array_add(unfollowed, ((FileFigures *)files->pdata[i])->path);
    }
    places_sort_by_size(result->lost);
    places_sort_by_size(result->untested);
    notes_add(result->notes, unfollowed,
              "Lines are NOT FOLLOWED in sources whose text at the build is not known");
    return job_tests_check(comparing->before.tests, error);
}

/* Where lines cannot be followed, functions are the next best thing. */
static bool compare_functions(const Comparing *comparing, GError **error) {
    g_autoptr(GPtrArray) before = g_ptr_array_new();
    g_autoptr(GPtrArray) now = g_ptr_array_new();
    for (guint i = 0; i < comparing->pairs->len; i++) {
        const FilePair *pair = &g_array_index(comparing->pairs, FilePair, i);
        if (!pair->is_followed && pair->before)
            g_ptr_array_add(before, pair->before);
        if (!pair->is_followed && pair->now)
            g_ptr_array_add(now, pair->now);
    }
    if (before->len + now->len == 0)
        return true;
    if (!functions_measure(comparing->before.figures, before, error) ||
        !functions_measure(comparing->now.figures, now, error))
        return false;
    comparing->result->functions =
        changes_of_functions(comparing->before.figures, comparing->now.figures);
    return true;
}

/* ---- Totals ---- */

/* A saved report names no programs, so a source that is gone from it but not from this machine is
 * taken to be untested. */
static const char *what_dropped(const Comparing *comparing, const bool *missing,
                                const FileFigures *file) {
    if (missing)
        return program_that_took(comparing->before.figures->bundle, missing, file->stored);
    return g_file_test(file->path, G_FILE_TEST_IS_REGULAR) ? file->path : NULL;
}

static Shares shares_of(const Comparing *comparing, const FileFigures *file, Share lines) {
    if (comparing->chosen)
        return (Shares){.of[MEASURE_LINES] = lines};
    return file ? file->shares : (Shares){0};
}

static void add_up(const Comparing *comparing) {
    Comparison *result = comparing->result;
    g_autofree bool *missing =
        result->has_lines
            ? programs_missing(comparing->before.figures->bundle, comparing->now.figures->bundle)
            : NULL;
    for (guint i = 0; i < comparing->pairs->len; i++) {
        const FilePair *pair = &g_array_index(comparing->pairs, FilePair, i);
        Shares before = shares_of(comparing, pair->before, pair->lines_before);
        Shares now = shares_of(comparing, pair->now, pair->lines_now);
        const char *dropped = pair->now ? NULL : what_dropped(comparing, missing, pair->before);
        for (Measure measure = 0; dropped && measure < MEASURES; measure++)
            now.of[measure].count = before.of[measure].count;
        shares_add(&result->before, &before);
        shares_add(&result->now, &now);
        if (!dropped || before.of[MEASURE_LINES].covered == 0)
            continue;
        result->dropped_lines += before.of[MEASURE_LINES].covered;
        if (!g_ptr_array_find_with_equal_func(result->dropped, dropped, g_str_equal, NULL))
            g_ptr_array_add(result->dropped, (char *)dropped);
    }
    g_ptr_array_sort(result->dropped, compare_string_pointers);
}

/* ---- The whole ---- */

Comparison *comparison_new(ComparedJob before, ComparedJob now, bool as_they_are, GError **error) {
    g_autoptr(Comparison) result = g_new(Comparison, 1);
    *result = (Comparison){.has_lines = before.figures->bundle && now.figures->bundle,
                           .lost = places_new(),
                           .untested = places_new(),
                           .dropped = g_ptr_array_new(),
                           .has_tests = job_tests_names(before.tests)->len > 0 &&
                                        job_tests_names(now.tests)->len > 0,
                           .added_tests = job_tests_beyond(now.tests, before.tests),
                           .removed_tests = job_tests_beyond(before.tests, now.tests),
                           .notes = notes_new()};
    g_autoptr(GArray) pairs = g_array_new(FALSE, FALSE, sizeof(FilePair));
    g_array_set_clear_func(pairs, pair_clear);
    Comparing comparing = {before, now, result, NULL, pairs};
    if (!check_likeness(&comparing, as_they_are, error) || !pair_files(&comparing, error))
        return NULL;
    g_autoptr(TestSet) chosen =
        result->is_by_tests ? job_tests_choose(before.tests, job_tests_names(now.tests)) : NULL;
    comparing.chosen = chosen;
    if (result->has_lines && !follow_lines(&comparing, error))
        return NULL;
    add_up(&comparing);
    if (result->is_by_tests) {
        g_ptr_array_set_size(result->removed_tests, 0);
        return g_steal_pointer(&result);
    }
    result->files = changes_of_files(before.figures, now.figures);
    return compare_functions(&comparing, error) ? g_steal_pointer(&result) : NULL;
}

double comparison_drop(const Comparison *comparison) {
    return share_percent(comparison->before.of[MEASURE_LINES]) -
           share_percent(comparison->now.of[MEASURE_LINES]);
}

json_t *comparison_to_json(const Comparison *comparison) {
    json_t *object = json_pack(
        "{s:o,s:o,s:b,s:o}", "lines_before", share_to_json(comparison->before.of[MEASURE_LINES]),
        "lines_now", share_to_json(comparison->now.of[MEASURE_LINES]), "by_tests",
        comparison->is_by_tests, "dropped", names_to_json(comparison->dropped));
    if (comparison->has_lines) {
        json_object_set_new(object, "lost", places_to_json(comparison->lost));
        json_object_set_new(object, "untested", places_to_json(comparison->untested));
    }
    if (comparison->has_tests) {
        json_object_set_new(object, "added_tests", names_to_json(comparison->added_tests));
        json_object_set_new(object, "removed_tests", names_to_json(comparison->removed_tests));
    }
    return object;
}
