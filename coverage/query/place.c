#include "coverage/query/place.h"

#include "coverage/query/function_query.h"
#include "shared/base/error.h"
#include "shared/os/paths.h"

#include <stdlib.h>

enum {
    PATHS_SHOWN = 10
};

typedef struct {
    uint32_t first;
    uint32_t last;
} Lines;

static uint32_t fetch_line(const GMatchInfo *match, int group) {
    g_autofree char *digits = g_match_info_fetch(match, group);
    guint64 number = digits ? g_ascii_strtoull(digits, NULL, 10) : 0;
    return (uint32_t)MIN(number, UINT32_MAX);
}

/* Returns the path. `lines` stays as it is if none are given. */
static char *split_place(const char *place, Lines *lines) {
    g_autoptr(GRegex) form =
        g_regex_new("^(.+?):([0-9]+)(?:-([0-9]+)|:[0-9]+)?:?$", G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(form, place, 0, &match))
        return g_strdup(place);
    lines->first = fetch_line(match, 2);
    lines->last = g_match_info_get_match_count(match) > 3 ? fetch_line(match, 3) : lines->first;
    return g_match_info_fetch(match, 1);
}

/* Places in index_paths. */
static GArray *find_sources(const TestIndex *index, const char *path) {
    GArray *found = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    g_autofree char *here = g_canonicalize_filename(path, NULL);
    g_autofree char *real = realpath(path, NULL);
    uint32_t number;
    if (index_find_source(index, here, &number) || index_find_source(index, path, &number) ||
        (real && index_find_source(index, real, &number)))
        return g_array_append_val(found, number);
    const char *tail = g_str_has_prefix(path, "./") ? path + strlen("./") : path;
    for (number = 0; number < index_paths(index)->len; number++)
        if (path_ends_with(index_paths(index)->pdata[number], tail))
            g_array_append_val(found, number);
    return found;
}

static bool fail_ambiguous(const TestIndex *index, const char *path, const GArray *found,
                           GError **error) {
    g_autoptr(GString) list = g_string_new(NULL);
    for (guint i = 0; i < MIN(found->len, PATHS_SHOWN); i++)
        g_string_append_printf(
            list, "\n  %s", (char *)index_paths(index)->pdata[g_array_index(found, uint32_t, i)]);
    return fail(error, ERROR_INVALID, "%u source files end in %s; give more of its path:%s",
                found->len, path, list->str);
}

static bool gather_source(TestIndex *index, uint32_t number, Lines lines, const char *place,
                          Gathering *into, GError **error) {
    if (lines.last < lines.first)
        return fail(error, ERROR_INVALID, "%s: the last line comes before the first", place);
    g_autoptr(IndexedSource) source = index_source(index, number);
    if (index_gather_lines(index, source, lines.first, lines.last, into))
        return true;
    guint next = indexed_source_seek(source, lines.first);
    if (next == source->lines->len)
        return fail(error, ERROR_INVALID, "%s has no counted code, and none follows it", place);
    return fail(error, ERROR_INVALID, "%s has no counted code; the next line with some is %u",
                place, g_array_index(source->lines, Span, next).first_line);
}

typedef struct {
    TestIndex *index;
    const FunctionQuery *query;
    GHashTable *within; /* the ids of the sets that count, or NULL for all */
    bool without_statics;
    Gathering *into;
    bool found;
} FunctionLookup;

static void consider_function(const char *name, SetList sets, void *context) {
    FunctionLookup *search = context;
    if ((search->without_statics && function_is_static(name)) ||
        !function_query_matches(search->query, name))
        return;
    if (search->within) {
        search->found |= index_gather_among(search->index, sets, search->within, search->into);
    } else {
        index_gather(search->index, sets, search->into);
        search->found = true;
    }
}

/* Returns whether any function has that name. */
static bool gather_functions(TestIndex *index, const char *name, GHashTable *within,
                             bool without_statics, Gathering *into) {
    g_autoptr(FunctionQuery) query = function_query_new(name);
    FunctionLookup search = {index, query, within, without_statics, into, false};
    index_each_function(index, consider_function, &search);
    return search.found;
}

/* The index does not say where a name is defined. But a function's name and its span have the same
 * set, so a name with a set that none of the file's functions has is defined elsewhere.
 * `has_statics` tells that the file's static functions of that name have been found already. */
static bool gather_functions_of(TestIndex *index, uint32_t number, const char *name,
                                bool has_statics, Gathering *into, GError **error) {
    g_autoptr(IndexedSource) source = index_source(index, number);
    g_autoptr(GHashTable) ids = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < source->functions->len; i++)
        sets_add_ids(g_array_index(source->functions, Span, i).sets, ids);
    return gather_functions(index, name, ids, has_statics, into) || has_statics ||
           fail(error, ERROR_INVALID, "%s has no function '%s'",
                (char *)index_paths(index)->pdata[number], name);
}

bool place_gather(TestIndex *index, const char *place, Gathering *into, GError **error) {
    Lines lines = {0, UINT32_MAX};
    g_autofree char *path = split_place(place, &lines);
    g_autoptr(GArray) sources = find_sources(index, path);
    if (sources->len > 1)
        return fail_ambiguous(index, path, sources, error);
    if (sources->len == 1)
        return gather_source(index, g_array_index(sources, uint32_t, 0), lines, place, into, error);
    bool found = gather_functions(index, place, NULL, false, into);
    for (const char *colon = place; (colon = strchr(colon, ':')); colon++) {
        g_autofree char *file = g_strndup(place, (size_t)(colon - place));
        g_autoptr(GArray) files = find_sources(index, file);
        if (files->len > 1)
            return found || fail_ambiguous(index, file, files, error);
        if (files->len == 1)
            return gather_functions_of(index, g_array_index(files, uint32_t, 0), colon + 1, found,
                                       into, error);
    }
    if (found)
        return true;
    return fail(error, ERROR_INVALID,
                "the programs that the tests ran have no function or source file '%s'%s", path,
                index_paths(index)->len > 0
                    ? ""
                    : "; they had no coverage mapping, so only functions are known");
}
