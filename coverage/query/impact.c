#include "coverage/query/impact.h"

#include "coverage/diff/edit_scope.h"
#include "coverage/query/test_files.h"
#include "shared/base/order.h"

/* One changed file being judged. */
typedef struct {
    TestIndex *index;
    Impact *impact;
    const char *path;
    const IndexedSource *source;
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
static Span extent_of(const Edit *edit) {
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

/* The nearest code on either side of an edit. */
static void gather_neighbours(const Judge *judge, const Edit *edit, const Span *function,
                              Gathering *into) {
    const GArray *lines = judge->source->lines;
    const Span *spans = (const Span *)lines->data;
    guint before = indexed_source_seek(judge->source, edit->first_line);
    before += before < lines->len && spans[before].first_line < edit->first_line;
    if (before > 0 && spans[before - 1].last_line >= function->first_line)
        index_gather(judge->index, spans[before - 1].sets, into);
    guint after = indexed_source_seek(judge->source, edit->first_line + edit->line_count);
    if (after < lines->len && spans[after].first_line <= function->last_line)
        index_gather(judge->index, spans[after].sets, into);
}

/* Returns whether any of them has code. */
static bool gather_removed(const Judge *judge, const Edit *edit, Gathering *into) {
    if (edit->line_count == 0)
        return false;
    Span removed = extent_of(edit);
    const GArray *lines = judge->source->lines;
    for (guint i = indexed_source_seek(judge->source, removed.first_line); i < lines->len; i++) {
        const Span *span = &g_array_index(lines, Span, i);
        if (span->first_line > removed.last_line)
            break;
        if (span->sets.size == 0)
            note(judge, judge->impact->unreached, MAX(span->first_line, removed.first_line),
                 MIN(span->last_line, removed.last_line), NULL);
    }
    return index_gather_lines(judge->index, judge->source, removed.first_line, removed.last_line,
                              into);
}

static void judge_within(const Judge *judge, const Edit *edit, EditScope scope,
                         const Span *function, bool removes_code) {
    g_auto(Gathering) nearby = index_gathering(judge->index);
    if (!removes_code || scope >= SCOPE_NEIGHBOURS)
        gather_neighbours(judge, edit, function, &nearby);
    if (!removes_code) {
        choose(judge, nearby.tests, REASON_LINE);
        if (test_set_count(nearby.tests) == 0 && scope < SCOPE_FUNCTION)
            note(judge, judge->impact->unreached, edit->first_line, edit->first_line,
                 "new code at this place");
    }
    if (scope >= SCOPE_FUNCTION) /* a closure may run in tests that did not make it */
        index_gather_lines(judge->index, judge->source, function->first_line, function->last_line,
                           &nearby);
    choose(judge, nearby.tests, REASON_NEARBY);
}

static void judge_edit(Judge *judge, const Edit *edit) {
    EditScope scope = edit_scope(edit);
    if (scope == SCOPE_NOTHING)
        return;
    g_auto(Gathering) direct = index_gathering(judge->index);
    bool removes_code = gather_removed(judge, edit, &direct);
    choose(judge, direct.tests, REASON_LINE);
    const Span *function = function_around(judge->source, extent_of(edit));
    if (function)
        judge_within(judge, edit, scope, function, removes_code);
    if (function && scope != SCOPE_UNKNOWN)
        return;
    judge->needs_whole_file = true;
    note(judge, judge->impact->unjudged, edit->first_line,
         edit->first_line + MAX(edit->line_count, 1) - 1,
         scope == SCOPE_UNKNOWN ? "it changes what the compiler sees after it"
                                : "it is not within the body of one function");
}

/* ---- Files ---- */

static void judge_source(Judge *judge, const ChangedFile *file) {
    if (file->whole)
        note(judge, judge->impact->unjudged, 0, 0, file->whole);
    for (guint i = 0; !file->whole && i < file->edits->len; i++)
        judge_edit(judge, &g_array_index(file->edits, Edit, i));
    if (!file->whole && !judge->needs_whole_file)
        return;
    g_auto(Gathering) all = index_gathering(judge->index);
    index_gather_lines(judge->index, judge->source, 0, UINT32_MAX, &all);
    choose(judge, all.tests, REASON_FILE);
}

static void judge_other_file(const Judge *judge, const ChangedFile *file, const char *const *tops) {
    g_autofree char *base = g_path_get_basename(file->path);
    const IndexedTest *tests = index_tests(judge->index);
    bool is_test = false;
    bool is_named = false;
    for (uint32_t i = 0; i < index_test_count(judge->index); i++) {
        if (!strstr(tests[i].name, base) || !test_names_file(tests[i].name, file->path))
            continue;
        choice_of(judge, i)->reason = REASON_CHANGED;
        is_test = is_test || test_is_file(judge->index, i, file->path, tops);
        is_named = true;
    }
    if (is_test && !file->whole)
        return;
    const char *remark = is_named ? "the tests that name it are listed, but others may read it"
                                  : "no program that the tests ran has counted code from it";
    note(judge, judge->impact->unjudged, 0, 0, file->whole ? file->whole : remark);
}

static void judge_file(TestIndex *index, const ChangedFile *file, const char *root, const char *top,
                       Impact *impact) {
    g_autofree char *path =
        g_build_filename(g_path_is_absolute(file->path) ? "" : root, file->path, NULL);
    uint32_t number;
    g_autoptr(IndexedSource) source =
        index_find_source(index, path, &number) ? index_source(index, number) : NULL;
    Judge judge = {index, impact, file->path, source, false};
    if (source)
        judge_source(&judge, file);
    else
        judge_other_file(&judge, file, (const char *[]){top, root, NULL});
}

static int compare_choices(const void *first, const void *second) {
    const Choice *a = first;
    const Choice *b = second;
    int order = ORDER(a->reason, b->reason);
    order = order ? order : ORDER(b->rarity, a->rarity);
    order = order ? order : ORDER(a->breadth, b->breadth);
    return order ? order : ORDER(a->test, b->test);
}

Impact *impact_of(TestIndex *index, const Patch *patch, const char *root, const char *top) {
    Impact *impact = g_new(Impact, 1);
    *impact = (Impact){
        .choices = g_array_new(FALSE, FALSE, sizeof(Choice)),
        .unreached = g_array_new(FALSE, FALSE, sizeof(Finding)),
        .unjudged = g_array_new(FALSE, FALSE, sizeof(Finding)),
    };
    for (uint32_t i = 0; i < index_test_count(index); i++) {
        const IndexedTest *test = &index_tests(index)[i];
        Reason reason = test->uncertain && patch->len > 0 ? REASON_UNCERTAIN : REASON_NONE;
        Choice choice = {i, reason, 0, test->breadth};
        g_array_append_val(impact->choices, choice);
    }
    for (guint i = 0; i < patch->len; i++)
        judge_file(index, patch->pdata[i], root, top, impact);
    g_array_sort(impact->choices, compare_choices);
    for (guint i = 0; i < impact->choices->len; i++)
        impact->chosen += g_array_index(impact->choices, Choice, i).reason != REASON_NONE;
    return impact;
}

void impact_free(Impact *impact) {
    g_array_unref(impact->choices);
    g_array_unref(impact->unreached);
    g_array_unref(impact->unjudged);
    g_free(impact);
}
