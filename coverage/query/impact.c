#include "coverage/query/impact.h"

#include "coverage/diff/line_map.h"
#include "coverage/query/line_askers.h"
#include "coverage/query/placed_edits.h"
#include "coverage/query/source_root.h"
#include "coverage/query/test_changes.h"
#include "coverage/query/test_files.h"
#include "shared/base/order.h"
#include "shared/base/writer.h"
#include "shared/os/paths.h"

enum {
    LONGEST_SIGNATURE = 12 /* lines */
};

typedef struct {
    TestIndex *index;
    const Bundle *bundle;
    const char *root;
    const char *top;
    Impact *impact;
    GHashTable *present_tests; /* names */
    GHashTable *removed_tests;
    LineAskers *askers; /* made when it is first needed */

    /* The changed file that is being judged. */
    const char *path;
    const IndexedSource *source;
    const PlacedEdits *placed;
    bool needs_whole_file;
} Judge;

static Choice *choice_of(const Judge *judge, uint32_t test) {
    return &g_array_index(judge->impact->choices, Choice, test);
}

static void choose(const Judge *judge, const TestSet *tests, Reason reason) {
    uint32_t count = test_set_count(tests);
    for (uint32_t test = 0; count > 0 && test < tests->tests; test++) {
        if (!test_set_has(tests, test))
            continue;
        Choice *choice = choice_of(judge, test);
        if (reason < choice->reason)
            choice->rarity = 0;
        choice->reason = MIN(choice->reason, reason);
        if (choice->reason == reason)
            choice->rarity += 1.0 / count;
    }
}

/* Extends the last finding, if this one goes on from it. */
static void note(const Judge *judge, GArray *findings, uint32_t first_line, uint32_t last_line,
                 const char *remark) {
    Finding *last = findings->len ? &g_array_index(findings, Finding, findings->len - 1) : NULL;
    for (guint i = findings->len; i-- > 0;) { /* each spelling of a file finds the same */
        const Finding *earlier = &g_array_index(findings, Finding, i);
        if (earlier->path != judge->path)
            break;
        if (earlier->remark == remark && earlier->first_line <= first_line &&
            last_line <= earlier->last_line)
            return;
    }
    if (last && last->path == judge->path && last->remark == remark &&
        last->last_line + 1 == first_line) {
        last->last_line = last_line;
        return;
    }
    Finding finding = {judge->path, first_line, last_line, remark};
    g_array_append_val(findings, finding);
}

/* ---- Edits ---- */

/* The lines that an edit removes, or the two that it goes between. */
static Span extent_of(const PlacedEdit *edit) {
    return edit->line_count > 0
               ? (Span){edit->first_line, edit->first_line + edit->line_count - 1, {0}}
               : (Span){edit->first_line - 1, edit->first_line, {0}};
}

static bool encloses(const Span *function, Span lines) {
    return function->first_line <= lines.first_line && lines.last_line <= function->last_line;
}

/* The outermost, since a lambda's first and last lines are its surroundings' too. Or NULL. */
static const Span *function_around(const IndexedSource *source, Span lines) {
    for (guint i = 0; i < source->functions->len; i++)
        if (encloses(&g_array_index(source->functions, Span, i), lines))
            return &g_array_index(source->functions, Span, i);
    return NULL;
}

static void gather_tails(const Judge *judge, uint32_t first_line, uint32_t last_line,
                         Gathering *into) {
    for (guint i = 0; i < judge->source->tails->len; i++) {
        const Tail *tail = &g_array_index(judge->source->tails, Tail, i);
        if (first_line <= tail->line && tail->line <= last_line)
            index_gather(judge->index, tail->sets, into);
    }
}

/* The nearest code on either side of an edit. */
static void gather_neighbours(const Judge *judge, const PlacedEdit *edit, const Span *function,
                              Gathering *into) {
    const GArray *lines = judge->source->lines;
    const Span *spans = (const Span *)lines->data;
    uint32_t end = edit->first_line + edit->line_count;
    guint before = indexed_source_seek(judge->source, edit->first_line);
    before += before < lines->len && spans[before].first_line < edit->first_line;
    if (before > 0 && spans[before - 1].last_line >= function->first_line) {
        index_gather(judge->index, spans[before - 1].sets, into);
        gather_tails(judge, MIN(spans[before - 1].last_line, edit->first_line - 1), end - 1, into);
    }
    guint after = indexed_source_seek(judge->source, end);
    if (after < lines->len && spans[after].first_line <= function->last_line)
        index_gather(judge->index, spans[after].sets, into);
}

/* Whether there is more from this column on than what closes a statement or a block. */
static bool has_code_from(Bytes line, uint32_t column) {
    g_autofree char *text = text_of_bytes(line);
    const char *rest = text + MIN(column - 1, strlen(text));
    rest += strspn(rest, " \t;}");
    return *rest && !g_str_has_prefix(rest, "//");
}

/* Returns whether the line, whose text is `text`, has a tail with code in it. */
static bool gather_tails_with_code(const Judge *judge, uint32_t line, Bytes text, Gathering *into) {
    bool found = false;
    for (guint i = 0; i < judge->source->tails->len; i++) {
        const Tail *tail = &g_array_index(judge->source->tails, Tail, i);
        if (tail->line == line && has_code_from(text, tail->column)) {
            index_gather(judge->index, tail->sets, into);
            found = true;
        }
    }
    return found;
}

/* Returns whether any of them has code. */
static bool gather_removed(const Judge *judge, const PlacedEdit *edit, Gathering *into) {
    if (edit->line_count == 0)
        return false;
    const GArray *spans = judge->source->lines;
    const GArray *known = judge->placed->lines;
    g_autoptr(GArray) texts = text_lines(bytes_written(edit->edit->removed));
    if (edit->is_on_drift)
        gather_tails(judge, edit->first_line, extent_of(edit).last_line, into);
    for (guint i = 0; !edit->is_on_drift && i < texts->len; i++) {
        uint32_t line = edit->first_line + i;
        guint at = indexed_source_seek(judge->source, line);
        const Span *span = at < spans->len ? &g_array_index(spans, Span, at) : NULL;
        Bytes text = known && line <= known->len ? g_array_index(known, Bytes, line - 1)
                                                 : g_array_index(texts, Bytes, i);
        if (!gather_tails_with_code(judge, line, text, into) && span && span->first_line <= line &&
            span->sets.size == 0)
            note(judge, judge->impact->unreached, edit->edit->first_line + i,
                 edit->edit->first_line + i, NULL);
    }
    return index_gather_lines(judge->index, judge->source, edit->first_line,
                              extent_of(edit).last_line, into);
}

/* Whether the function's code is no longer what the job ran, so that its paths may differ. */
static bool has_drifted(const Judge *judge, const Span *function) {
    for (guint i = 0; i < judge->placed->drift->len; i++) {
        const PlacedEdit *drift = &g_array_index(judge->placed->drift, PlacedEdit, i);
        if (drift->scope != SCOPE_NOTHING && drift->first_line <= function->last_line &&
            drift->first_line + drift->line_count > function->first_line)
            return true;
    }
    return false;
}

static void judge_within(const Judge *judge, const PlacedEdit *edit, const Span *function,
                         bool removes_code) {
    bool takes_function = edit->scope >= SCOPE_FUNCTION || has_drifted(judge, function) ||
                          !index_has_tails(judge->index);
    g_auto(Gathering) nearby = index_gathering(judge->index);
    if (!removes_code || edit->scope >= SCOPE_NEIGHBOURS)
        gather_neighbours(judge, edit, function, &nearby);
    if (!removes_code) {
        choose(judge, nearby.tests, REASON_LINE);
        if (test_set_count(nearby.tests) == 0 && !takes_function)
            note(judge, judge->impact->unreached, edit->edit->first_line, edit->edit->first_line,
                 "new code at this place");
    }
    if (takes_function) /* a closure may run in tests that did not make it */
        index_gather_lines(judge->index, judge->source, function->first_line, function->last_line,
                           &nearby);
    choose(judge, nearby.tests, REASON_NEARBY);
}

static bool line_matches(const GRegex *pattern, const GArray *lines, uint32_t line) {
    Bytes text = line - 1 < lines->len ? g_array_index(lines, Bytes, line - 1) : (Bytes){0};
    return text.size > 0 && g_regex_match_full(pattern, (const char *)text.data, (gssize)text.size,
                                               0, 0, NULL, NULL);
}

/* Its signature ends on its first line, and begins after the previous declaration. */
static bool compiler_may_run(const Span *function, const GArray *lines) {
    g_autoptr(GRegex) constant =
        g_regex_new("^[^{/]*\\b(constexpr|consteval|const (unsafe )?fn)\\b", G_REGEX_RAW, 0, NULL);
    g_autoptr(GRegex) previous = g_regex_new("[;{}]\\s*(//.*)?$", G_REGEX_RAW, 0, NULL);
    for (uint32_t i = 0; lines && i < MIN(LONGEST_SIGNATURE, function->first_line); i++) {
        if (i > 0 && line_matches(previous, lines, function->first_line - i))
            break;
        if (line_matches(constant, lines, function->first_line - i))
            return true;
    }
    return false;
}

/* Why coverage cannot judge an edit, or NULL. */
static const char *doubt_about(const Judge *judge, const PlacedEdit *edit, const Span *function) {
    if (edit->scope == SCOPE_UNKNOWN)
        return "it changes what the compiler sees after it";
    if (edit->drift_scope >= SCOPE_FUNCTION || (!function && edit->is_on_drift))
        return "it changes code that is newer than the job";
    if (!function)
        return "it is not within the body of one function";
    return compiler_may_run(function, judge->placed->lines)
               ? "it is in a function that the compiler may run"
               : NULL;
}

static void judge_edit(Judge *judge, const PlacedEdit *edit) {
    if (edit->scope == SCOPE_NOTHING)
        return;
    g_auto(Gathering) direct = index_gathering(judge->index);
    bool removes_code = gather_removed(judge, edit, &direct);
    choose(judge, direct.tests, REASON_LINE);
    const Span *function = function_around(judge->source, extent_of(edit));
    if (function)
        judge_within(judge, edit, function, removes_code);
    const char *doubt = doubt_about(judge, edit, function);
    judge->needs_whole_file |= doubt != NULL;
    if (doubt)
        note(judge, judge->impact->unjudged, edit->edit->first_line,
             edit->edit->first_line + MAX(edit->edit->line_count, 1) - 1, doubt);
}

/* The first line that the edits may renumber, or 0. */
static uint32_t first_renumbered(const PlacedEdits *placed) {
    for (guint i = 0; i < placed->edits->len; i++) {
        const PlacedEdit *edit = &g_array_index(placed->edits, PlacedEdit, i);
        g_autoptr(GArray) added = text_lines(bytes_written(edit->edit->added));
        /* A comment may change places with code, and leave the number of lines as it was. */
        if (added->len != edit->edit->line_count ||
            (added->len > 1 && edit->scope == SCOPE_NOTHING))
            return MAX(edit->first_line, 1);
    }
    return 0;
}

/* clang's region for the use of a macro covers only its name, so a tail often begins at the
 * arguments. The tests of that tail need not have run the macro. */
static void gather_tails_before_use(const Judge *judge, uint32_t line, Gathering *into) {
    Bytes text = g_array_index(judge->placed->lines, Bytes, line - 1);
    for (guint i = 0; i < judge->source->tails->len; i++) {
        const Tail *tail = &g_array_index(judge->source->tails, Tail, i);
        size_t at = (size_t)tail->column - 1;
        bool is_at_arguments = tail->line == line && at > 0 && at < text.size &&
                               text.data[at] == '(' &&
                               (g_ascii_isalnum(text.data[at - 1]) || text.data[at - 1] == '_');
        if (tail->line == line && !is_at_arguments && has_code_from(text, tail->column))
            index_gather(judge->index, tail->sets, into);
    }
}

static void judge_asking_line(Judge *judge, uint32_t line, Asking asking, Gathering *tests) {
    const Span *function = function_around(judge->source, (Span){line, line, {0}});
    /* A macro that defines a function may stand on the line before its body. */
    Bytes text = g_array_index(judge->placed->lines, Bytes, line - 1);
    bool is_heading = !function && !memchr(text.data, ';', text.size);
    const Span *next =
        is_heading ? function_around(judge->source, (Span){line + 1, line + 1, {0}}) : NULL;
    index_gather_lines(judge->index, judge->source, line, next ? line + 1 : line, tests);
    gather_tails_before_use(judge, line, tests);
    if (asking != ASKING_SURELY || next ||
        (function && !compiler_may_run(function, judge->placed->lines)))
        return;
    judge->needs_whole_file = true;
    note(judge, judge->impact->unjudged, line, line, "it moves, and its number may be in data");
}

/* Even a new comment changes the later lines that ask for their own number. Without the file's
 * text, any of them may. */
static void judge_renumbered_lines(Judge *judge, const char *local_path) {
    const GArray *lines = judge->placed->lines;
    uint32_t first = first_renumbered(judge->placed);
    if (first == 0)
        return;
    if (lines && !judge->askers)
        judge->askers = line_askers_new(judge->index, judge->bundle, judge->top);
    g_autofree Asking *askings = lines ? line_askers_find(judge->askers, local_path, lines) : NULL;
    g_auto(Gathering) tests = index_gathering(judge->index);
    if (!lines)
        index_gather_lines(judge->index, judge->source, first, UINT32_MAX, &tests);
    for (uint32_t line = first; lines && line <= lines->len; line++)
        if (askings[line - 1] != ASKING_NOT)
            judge_asking_line(judge, line, askings[line - 1], &tests);
    choose(judge, tests.tests, REASON_NEARBY);
}

/* ---- Files ---- */

/* The index has the paths of the build, and the bundle those after --remap. */
static const BundleFile *kept_file(const Judge *judge, const char *indexed, const char *local) {
    const BundleFile *kept = bundle_find_file(judge->bundle, indexed);
    kept = kept ? kept : bundle_find_file(judge->bundle, local);
    for (guint i = 0; !kept && i < judge->bundle->files->len; i++) {
        const BundleFile *file = &g_array_index(judge->bundle->files, BundleFile, i);
        uint32_t number;
        if (path_ends_with(file->path, judge->path) &&
            !index_find_source(judge->index, file->path, &number))
            kept = file;
    }
    return kept;
}

static void judge_edits(Judge *judge, const ChangedFile *file, const char *indexed_path) {
    g_autofree char *local = g_canonicalize_filename(file->path, judge->top);
    g_auto(PlacedEdits) placed = edits_place(
        file, local, judge->bundle, judge->bundle ? kept_file(judge, indexed_path, local) : NULL);
    judge->placed = &placed;
    judge->needs_whole_file = placed.doubt != NULL;
    if (placed.doubt)
        note(judge, judge->impact->unjudged, 0, 0, placed.doubt);
    if (placed.has_moved)
        note(judge, judge->impact->moved, 0, 0, NULL);
    for (guint i = 0; i < placed.edits->len; i++)
        judge_edit(judge, &g_array_index(placed.edits, PlacedEdit, i));
    judge_renumbered_lines(judge, local);
    judge->placed = NULL;
}

static void judge_source(Judge *judge, const ChangedFile *file, uint32_t number) {
    g_autoptr(IndexedSource) source = index_source(judge->index, number);
    judge->source = source;
    if (file->whole)
        note(judge, judge->impact->unjudged, 0, 0, file->whole);
    else
        judge_edits(judge, file, index_paths(judge->index)->pdata[number]);
    judge->source = NULL;
    if (!file->whole && !judge->needs_whole_file)
        return;
    g_auto(Gathering) all = index_gathering(judge->index);
    index_gather_lines(judge->index, source, 0, UINT32_MAX, &all);
    choose(judge, all.tests, REASON_FILE);
}

/* Returns whether there are any. */
static bool choose_tests_naming(const Judge *judge, const char *path) {
    g_autofree char *base = g_path_get_basename(path);
    const IndexedTest *tests = index_tests(judge->index);
    bool is_named = false;
    for (uint32_t i = 0; i < index_test_count(judge->index); i++) {
        if (strstr(tests[i].name, base) && test_names_file(tests[i].name, path)) {
            choice_of(judge, i)->reason = REASON_CHANGED;
            is_named = true;
        }
    }
    return is_named;
}

/* Returns whether they are all that the file's change can mean. */
static bool take_test_changes(const Judge *judge, const ChangedFile *file) {
    g_auto(TestChanges) changes =
        test_changes_of(judge->index, file, (const char *[]){judge->top, judge->root, NULL});
    for (guint i = 0; i < changes.present->len; i++)
        g_hash_table_add(judge->present_tests, g_strdup(changes.present->pdata[i]));
    for (guint i = 0; i < changes.removed->len; i++)
        g_hash_table_add(judge->removed_tests, g_strdup(changes.removed->pdata[i]));
    if (changes.has_unnamed)
        note(judge, judge->impact->unnamed, 0, 0, NULL);
    return changes.is_all;
}

static void judge_file(Judge *judge, const ChangedFile *file) {
    judge->path = file->path;
    bool is_only_tests = take_test_changes(judge, file);
    g_autoptr(GArray) numbers = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    if (source_root_find(judge->index, judge->root, judge->top, file->path, numbers)) {
        for (guint i = 0; i < numbers->len; i++)
            judge_source(judge, file, g_array_index(numbers, uint32_t, i));
        return;
    }
    const char *remark = choose_tests_naming(judge, file->path)
                             ? "the tests that name it are listed, but others may read it"
                             : "no program that the tests ran has counted code from it";
    if (!is_only_tests)
        note(judge, judge->impact->unjudged, 0, 0, file->whole ? file->whole : remark);
}

/* Chooses the tests that are new or edited, and drops those that are gone. */
static void apply_test_changes(const Judge *judge) {
    Impact *impact = judge->impact;
    guint kept = 0;
    for (guint i = 0; i < impact->choices->len; i++) {
        Choice choice = *choice_of(judge, i);
        const char *name = index_tests(judge->index)[i].name;
        if (g_hash_table_remove(judge->present_tests, name))
            choice.reason = REASON_CHANGED;
        else if (g_hash_table_contains(judge->removed_tests, name))
            continue;
        *choice_of(judge, kept++) = choice;
    }
    g_array_set_size(impact->choices, kept);
    GHashTableIter each;
    g_hash_table_iter_init(&each, judge->present_tests);
    for (gpointer name; g_hash_table_iter_next(&each, &name, NULL);)
        g_ptr_array_add(impact->new_tests, g_strdup(name));
    g_ptr_array_sort(impact->new_tests, compare_string_pointers);
}

static int compare_choices(const void *first, const void *second) {
    const Choice *a = first;
    const Choice *b = second;
    int order = ORDER(a->reason, b->reason);
    order = order ? order : ORDER(b->rarity, a->rarity);
    order = order ? order : ORDER(a->breadth, b->breadth);
    return order ? order : ORDER(a->test, b->test);
}

Impact *impact_of(TestIndex *index, const Bundle *bundle, const Patch *patch, const char *root,
                  const char *top) {
    Impact *impact = g_new(Impact, 1);
    *impact = (Impact){
        .new_tests = g_ptr_array_new_with_free_func(g_free),
        .choices = g_array_new(FALSE, FALSE, sizeof(Choice)),
        .unreached = g_array_new(FALSE, FALSE, sizeof(Finding)),
        .unjudged = g_array_new(FALSE, FALSE, sizeof(Finding)),
        .moved = g_array_new(FALSE, FALSE, sizeof(Finding)),
        .unnamed = g_array_new(FALSE, FALSE, sizeof(Finding)),
    };
    for (uint32_t i = 0; i < index_test_count(index); i++) {
        const IndexedTest *test = &index_tests(index)[i];
        Reason reason = test->uncertain && patch->len > 0 ? REASON_UNCERTAIN : REASON_NONE;
        Choice choice = {i, reason, 0, test->breadth};
        g_array_append_val(impact->choices, choice);
    }
    g_autoptr(GHashTable) present = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) removed = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Judge judge = {.index = index,
                   .bundle = bundle,
                   .root = root,
                   .top = top,
                   .impact = impact,
                   .present_tests = present,
                   .removed_tests = removed};
    for (guint i = 0; i < patch->len; i++)
        judge_file(&judge, patch->pdata[i]);
    line_askers_free(judge.askers);
    apply_test_changes(&judge);
    g_array_sort(impact->choices, compare_choices);
    for (guint i = 0; i < impact->choices->len; i++)
        impact->chosen += g_array_index(impact->choices, Choice, i).reason != REASON_NONE;
    return impact;
}

void impact_free(Impact *impact) {
    g_array_unref(impact->choices);
    g_array_unref(impact->unreached);
    g_array_unref(impact->unjudged);
    g_array_unref(impact->moved);
    g_array_unref(impact->unnamed);
    g_ptr_array_unref(impact->new_tests);
    g_free(impact);
}
