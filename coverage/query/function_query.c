#include "coverage/query/function_query.h"

#include "coverage/query/scoped_name.h"
#include "shared/os/paths.h"

#define HAVE_DECL_BASENAME 1 /* or libiberty declares its own */
#include <libiberty/demangle.h>

struct FunctionQuery {
    char *text;
    char *unit; /* the "file" of "file:name", or NULL */
    const char *name;
    ScopedName *scoped;
    const char *keyword;
};

/* The profile names a static function "file:symbol" or "file;symbol". */
static const char *symbol_of(const char *profile_name) {
    const char *symbol = profile_name + strlen(profile_name);
    while (symbol > profile_name && symbol[-1] != ':' && symbol[-1] != ';')
        symbol--;
    return *symbol && !strchr(symbol, ']') ? symbol : profile_name; /* not "-[Class take:]" */
}

/* Of the "file" in "file:name" or "file;name", or 0. */
static size_t unit_length(const char *text) {
    size_t length = strcspn(text, ":;");
    const char *dot = memrchr(text, '.', length);
    return text[length] && dot && g_ascii_isalpha(dot[1]) ? length : 0;
}

FunctionQuery *function_query_new(const char *text) {
    size_t length = unit_length(text);
    FunctionQuery *query = g_new(FunctionQuery, 1);
    query->text = g_strdup(text);
    query->unit = length ? g_strndup(text, length) : NULL;
    query->name = query->text + (length ? length + 1 : 0);
    query->scoped = scoped_name_new(query->name);
    query->keyword = scoped_name_keyword(query->scoped);
    return query;
}

void function_query_free(FunctionQuery *query) {
    g_free(query->text);
    g_free(query->unit);
    scoped_name_free(query->scoped);
    g_free(query);
}

/* NULL if it is not mangled. libiberty cannot read some parameters, such as enable_if's. */
static char *demangle(const char *symbol) {
    char *plain = cplus_demangle(symbol, DMGL_AUTO | DMGL_ANSI | DMGL_PARAMS | DMGL_RET_DROP);
    return plain ? plain : cplus_demangle(symbol, DMGL_AUTO | DMGL_ANSI);
}

bool function_is_static(const char *profile_name) {
    return symbol_of(profile_name) != profile_name;
}

static bool is_of_unit(const char *profile_name, const char *unit) {
    size_t length = (size_t)(symbol_of(profile_name) - profile_name);
    g_autofree char *own = g_strndup(profile_name, length ? length - 1 : 0);
    return path_ends_with(own, unit);
}

bool function_query_matches(const FunctionQuery *query, const char *profile_name) {
    if (g_str_equal(profile_name, query->text))
        return true;
    if (!strstr(profile_name, query->keyword) ||
        (query->unit && !is_of_unit(profile_name, query->unit)))
        return false;
    const char *symbol = symbol_of(profile_name);
    if (g_str_equal(symbol, query->name))
        return true;
    g_autofree char *plain = demangle(symbol);
    g_autofree char *called = plain ? NULL : g_strconcat(symbol, "()", NULL); /* as for C */
    g_autoptr(ScopedName) full = scoped_name_new(plain ? plain : called);
    return g_strcmp0(plain, query->name) == 0 || scoped_name_matches(query->scoped, full);
}

char *function_plain_name(const char *profile_name) {
    const char *symbol = symbol_of(profile_name);
    char *plain = demangle(symbol);
    return plain ? plain : g_strdup(symbol);
}

char *function_readable_name(const char *profile_name) {
    g_autofree char *plain = function_plain_name(profile_name);
    return g_strdup_printf("%.*s%s", (int)(symbol_of(profile_name) - profile_name), profile_name,
                           plain);
}

char *function_short_name(const char *profile_name) {
    const char *symbol = symbol_of(profile_name);
    char *plain = cplus_demangle(symbol, DMGL_AUTO | DMGL_ANSI);
    return plain ? plain : g_strdup(symbol);
}
