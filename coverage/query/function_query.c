#include "coverage/query/function_query.h"

#define HAVE_DECL_BASENAME 1 /* or libiberty declares its own */
#include <libiberty/demangle.h>

#define OPERATOR "operator"

struct FunctionQuery {
    char *text;
    char *compact;
    char *identifier; /* that a matching symbol spells out; may be empty */
    bool has_arguments;
    bool has_parameters;
};

static bool is_identifier_character(char character) {
    return g_ascii_isalnum(character) || character == '_';
}

/* The profile names a static function "file:symbol" or "file;symbol". */
static const char *symbol_of(const char *profile_name) {
    const char *symbol = profile_name + strlen(profile_name);
    while (symbol > profile_name && symbol[-1] != ':' && symbol[-1] != ';')
        symbol--;
    return *symbol && !strchr(symbol, ']') ? symbol : profile_name; /* not "-[Class take:]" */
}

/* The length of "operator<<" and its like at this place in a name, or 0. */
static size_t operator_length(const char *name, const char *at) {
    if ((at > name && is_identifier_character(at[-1])) || !g_str_has_prefix(at, OPERATOR))
        return 0;
    const char *sign = at + strlen(OPERATOR);
    if (is_identifier_character(*sign))
        return 0;
    return strlen(OPERATOR) + (g_str_has_prefix(sign, "()") ? 2 : strspn(sign, "<>=-"));
}

/* Just after the '>' that closes the '<' at `open`, or at the end. */
static const char *skip_arguments(const char *open) {
    const char *at = open + 1;
    for (size_t depth = 1; *at && depth > 0; at++) {
        depth += *at == '<';
        depth -= *at == '>' && at[-1] != '-';
    }
    return at;
}

/* Without spaces and ABI tags. Rust's "<Type as Trait>::f" becomes "Type::f". */
static char *compact_name(const char *name, bool keep_arguments) {
    GString *out = g_string_new(NULL);
    const char *type_end = *name == '<' ? skip_arguments(name) : NULL;
    for (const char *at = name + (type_end != NULL); *at;) {
        size_t length = operator_length(name, at);
        if (length > 0) {
            g_string_append_len(out, at, (gssize)length);
            at += length;
        } else if (type_end && at < type_end &&
                   (at + 1 == type_end || g_str_has_prefix(at, " as "))) {
            at = type_end;
        } else if (g_str_has_prefix(at, "[abi:")) {
            at += strcspn(at, "]");
            at += *at == ']';
        } else if (g_str_has_prefix(at, "::<")) {
            at += strlen("::");
        } else if (*at == '<' && !keep_arguments) {
            at = skip_arguments(at);
        } else if (*at++ != ' ') {
            g_string_append_c(out, at[-1]);
        }
    }
    return g_string_free(out, FALSE);
}

/* Where the parameters begin in a compact name, or its end. */
static const char *parameters_of(const char *name) {
    const char *at = name;
    while (*at && (*at != '(' || g_str_has_prefix(at, "(anonymous")))
        at += MAX(operator_length(name, at), 1);
    return at;
}

/* Symbols abbreviate operators and much of std, and Rust's encode what is not ASCII. */
static char *last_identifier(const char *bare_name) {
    if (!g_str_is_ascii(bare_name) || g_str_has_prefix(bare_name, "std::"))
        return g_strdup("");
    const char *operator_name = strstr(bare_name, OPERATOR);
    const char *end = operator_name ? operator_name : parameters_of(bare_name);
    const char *closure = strchr(bare_name, '{');
    if (closure && closure < end)
        end = closure;
    while (end > bare_name && !is_identifier_character(end[-1]))
        end--;
    const char *start = end;
    while (start > bare_name && is_identifier_character(start[-1]))
        start--;
    return g_strndup(start, (size_t)(end - start));
}

FunctionQuery *function_query_new(const char *text) {
    g_autofree char *bare = compact_name(text, false);
    FunctionQuery *query = g_new(FunctionQuery, 1);
    query->text = g_strdup(text);
    query->compact = compact_name(text, true);
    query->identifier = last_identifier(bare);
    query->has_arguments = !g_str_equal(bare, query->compact);
    query->has_parameters = *parameters_of(bare) != '\0';
    return query;
}

void function_query_free(FunctionQuery *query) {
    g_free(query->text);
    g_free(query->compact);
    g_free(query->identifier);
    g_free(query);
}

/* NULL if it is not mangled. */
static char *demangle(const char *symbol, bool with_parameters) {
    return cplus_demangle(symbol, DMGL_AUTO | DMGL_ANSI |
                                      (with_parameters ? DMGL_PARAMS | DMGL_RET_DROP : 0));
}

static bool ends_with_scoped(const char *name, const char *tail) {
    if (g_str_has_prefix(tail, "::"))
        return g_str_equal(name, tail + strlen("::"));
    if (!g_str_has_suffix(name, tail))
        return false;
    const char *start = name + strlen(name) - strlen(tail);
    return start == name || start[-1] == ':';
}

bool function_query_matches(const FunctionQuery *query, const char *profile_name) {
    if (g_str_equal(profile_name, query->text))
        return true;
    if (!strstr(profile_name, query->identifier))
        return false;
    const char *symbol = symbol_of(profile_name);
    if (g_str_equal(symbol, query->text))
        return true;
    g_autofree char *plain = demangle(symbol, query->has_parameters);
    if (!plain)
        return false;
    g_autofree char *name = compact_name(plain, query->has_arguments);
    if (query->has_parameters && g_str_has_suffix(query->compact, ")") && strrchr(name, ')'))
        strrchr(name, ')')[1] = '\0'; /* a `const` may be left out */
    return ends_with_scoped(name, query->compact);
}

char *function_plain_name(const char *profile_name) {
    const char *symbol = symbol_of(profile_name);
    char *plain = demangle(symbol, true);
    return plain ? plain : g_strdup(symbol);
}

char *function_readable_name(const char *profile_name) {
    g_autofree char *plain = function_plain_name(profile_name);
    return g_strdup_printf("%.*s%s", (int)(symbol_of(profile_name) - profile_name), profile_name,
                           plain);
}
