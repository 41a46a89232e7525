#include "coverage/query/scoped_name.h"

#include <string.h>

#define OPERATOR "operator"
#define ANONYMOUS "(anonymous namespace)"

/* Each is empty if it is absent. */
typedef struct {
    GString *identifier;
    GString *arguments;
    GString *parameters;
    GString *qualifiers;
} Component;

struct ScopedName {
    GArray *components;
    GArray *by_trait; /* the same with the trait in place of the type; NULL if there is no trait */
    bool is_global;
};

static bool is_word_character(char character) {
    return g_ascii_isalnum(character) || character == '_' || character == '$' ||
           (unsigned char)character >= 0x80;
}

static size_t word_length(const char *text) {
    size_t length = 0;
    while (is_word_character(text[length]))
        length++;
    return length;
}

static bool starts_with_word(const char *text, const char *word) {
    return g_str_has_prefix(text, word) && !is_word_character(text[strlen(word)]);
}

/* Up to and with the bracket that closes the first. Within other brackets, '<' may be a sign. */
static size_t brackets_length(const char *text) {
    size_t others = 0;
    size_t angles = 0;
    const char *at = text;
    do {
        others += strchr("([{", *at) != NULL;
        others -= others > 0 && strchr(")]}", *at);
        angles += others == 0 && *at == '<';
        angles -= others == 0 && angles > 0 && *at == '>' && at[-1] != '-';
    } while (*++at && (others > 0 || angles > 0));
    return (size_t)(at - text);
}

/* ---- Reading ---- */

/* With a space only between two words. */
static void append_token(GString *out, const char *token, size_t length) {
    if (is_word_character(*token) && out->len > 0 && is_word_character(out->str[out->len - 1]))
        g_string_append_c(out, ' ');
    g_string_append_len(out, token, (gssize)length);
}

/* Appends types as a demangler would order them: `const T &` as `T const&`. */
static void append_types(GString *out, const char *text, size_t length) {
    g_autoptr(GString) waiting = g_string_new("-"); /* for each open bracket, 'c' if a const is */
    size_t size;
    for (const char *at = text; at < text + length; at += size) {
        char *level = &waiting->str[waiting->len - 1];
        size = MAX(word_length(at), 1);
        if (starts_with_word(at, "const") && out->len > 0 &&
            strchr("(<,", out->str[out->len - 1])) {
            *level = 'c';
            continue;
        }
        if (*level == 'c' && strchr("*&>", *at))
            append_token(out, "const", strlen("const"));
        if (strchr("*&>,)", *at))
            *level = '-';
        if (strchr("(<", *at))
            g_string_append_c(waiting, '-');
        else if (strchr(")>", *at) && waiting->len > 1)
            g_string_truncate(waiting, waiting->len - 1);
        if (*at != ' ')
            append_token(out, at, size);
    }
}

/* Of what follows the word "operator": a sign, or else words and types up to the parameters. */
static size_t operator_length(const char *text) {
    static const char *const signs[] = {"<=>", "<<=", ">>=", "->*", "()", "[]", "<<",
                                        ">>",  "->",  "++",  "--",  "&&", "||", NULL};
    const char *at = text + strspn(text, " ");
    for (const char *const *sign = signs; *sign; sign++)
        if (g_str_has_prefix(at, *sign))
            return (size_t)(at - text) + strlen(*sign);
    if (*at && strchr("+-*/%^&|~!=<>,", *at))
        return (size_t)(at - text) + 1 + (at[1] == '=');
    while (*at && (*at != '(' || g_str_has_prefix(at, ANONYMOUS)) && !g_str_has_prefix(at, "[abi:"))
        at += strchr("<(", *at) ? brackets_length(at) : 1;
    return (size_t)(at - text);
}

static void component_clear(void *data) {
    Component *component = data;
    g_string_free(component->identifier, TRUE);
    g_string_free(component->arguments, TRUE);
    g_string_free(component->parameters, TRUE);
    g_string_free(component->qualifiers, TRUE);
}

static Component *add_component(GArray *components) {
    Component empty = {g_string_new(NULL), g_string_new(NULL), g_string_new(NULL),
                       g_string_new(NULL)};
    g_array_append_val(components, empty);
    return &g_array_index(components, Component, components->len - 1);
}

/* Returns how much of the text it took. */
static size_t read_piece(Component *component, const char *at) {
    GString *into = component->parameters->len ? component->qualifiers : component->identifier;
    size_t length = strchr("<([{", *at) ? brackets_length(at) : MAX(word_length(at), 1);
    if (g_str_has_prefix(at, "[abi:"))
        return length;
    if (starts_with_word(at, OPERATOR))
        length += operator_length(at + length);
    else if (*at == '<' && into == component->identifier)
        into = component->arguments;
    else if (*at == '(' && into == component->identifier && !g_str_has_prefix(at, ANONYMOUS))
        into = component->parameters;
    if (into == component->qualifiers)
        g_string_append_len(into, at, *at == ' ' ? 0 : (gssize)length);
    else
        append_types(into, at, length);
    return length;
}

/* Whether all that has been read so far is a return type. */
static bool ends_return_type(const Component *component, const char *at) {
    return component->identifier->len > 0 && component->parameters->len == 0 &&
           (*at == '*' || *at == '&' ||
            (*at == ' ' && (is_word_character(at[1]) || g_str_has_prefix(at + 1, ANONYMOUS))));
}

static GArray *read_components(const char *text) {
    GArray *components = g_array_new(FALSE, FALSE, sizeof(Component));
    g_array_set_clear_func(components, component_clear);
    Component *component = add_component(components);
    for (const char *at = text; *at;) {
        if (g_str_has_prefix(at, "::")) {
            at += strlen("::");
            if (*at != '<') /* Rust's way to give arguments */
                component = add_component(components);
        } else if (ends_return_type(component, at)) {
            at += strspn(at, " *&");
            component = add_component(g_array_set_size(components, 0));
        } else {
            at += read_piece(component, at);
        }
    }
    return components;
}

/* `text` starts with Rust's <Type> or <Type as Trait>. */
static void read_implementation(ScopedName *name, const char *text) {
    const char *rest = text + brackets_length(text);
    const char *end = MAX(rest - 1, text + 1);
    const char *as = text + 1;
    while (as < end && !g_str_has_prefix(as, " as "))
        as += strchr("<([{", *as) ? brackets_length(as) : 1;
    as = MIN(as, end);
    g_autofree char *by_type = g_strdup_printf("%.*s%s", (int)(as - text - 1), text + 1, rest);
    name->components = read_components(by_type);
    if (as + strlen(" as ") > end)
        return;
    const char *trait = as + strlen(" as ");
    g_autofree char *by_trait = g_strdup_printf("%.*s%s", (int)(end - trait), trait, rest);
    name->by_trait = read_components(by_trait);
}

ScopedName *scoped_name_new(const char *text) {
    ScopedName *name = g_new0(ScopedName, 1);
    name->is_global = g_str_has_prefix(text, "::");
    if (*text == '<')
        read_implementation(name, text);
    else
        name->components = read_components(name->is_global ? text + strlen("::") : text);
    return name;
}

void scoped_name_free(ScopedName *name) {
    if (!name)
        return;
    g_array_unref(name->components);
    g_clear_pointer(&name->by_trait, g_array_unref);
    g_free(name);
}

/* ---- Matching ---- */

/* Of a "scope::" at the start of the text, or 0. */
static size_t scope_length(const char *text) {
    size_t length = g_str_has_prefix(text, ANONYMOUS) ? strlen(ANONYMOUS) : word_length(text);
    return length > 0 && g_str_has_prefix(text + length, "::") ? length + strlen("::") : 0;
}

/* `asked` may leave out the scopes and arguments of types, and the letters after a number. */
static bool types_match(const char *asked, const char *full) {
    bool is_sign = g_str_has_prefix(full, OPERATOR "<");
    while (*full) {
        size_t scope = scope_length(full);
        size_t length = scope ? scope : MAX(word_length(full), 1);
        size_t digits = strspn(full, "0123456789");
        if (strncmp(asked, full, length) == 0)
            asked += length;
        else if (digits > 0 && strncmp(asked, full, digits) == 0)
            asked += digits;
        else if (*full == '<' && !is_sign)
            length = brackets_length(full);
        else if (!scope)
            return false;
        full += length;
        asked += *asked == ' ' && full[-1] == '>';
    }
    return !*asked;
}

static bool part_matches(const GString *asked, const GString *full) {
    return asked->len == 0 || types_match(asked->str, full->str);
}

static bool component_matches(const Component *asked, const Component *full) {
    return types_match(asked->identifier->str, full->identifier->str) &&
           part_matches(asked->arguments, full->arguments) &&
           part_matches(asked->parameters, full->parameters) &&
           part_matches(asked->qualifiers, full->qualifiers);
}

static bool is_unspoken(const Component *scope) {
    static const char *const names[] = {ANONYMOUS, "__1", "__cxx11", NULL};
    return g_strv_contains(names, scope->identifier->str);
}

static bool is_lambda(const Component *scope) {
    return g_str_has_prefix(scope->identifier->str, "$_") ||
           g_str_has_prefix(scope->identifier->str, "{lambda");
}

static bool components_match(const GArray *asked, const GArray *full, bool is_global) {
    const Component *wanted = (const Component *)asked->data;
    const Component *all = (const Component *)full->data;
    guint left = full->len;
    if (is_lambda(&wanted[asked->len - 1]) &&
        g_str_equal(all[left - 1].identifier->str, OPERATOR "()"))
        left--;
    for (guint i = asked->len; i > 0; left--) {
        if (left > 0 && component_matches(&wanted[i - 1], &all[left - 1]))
            i--;
        else if (left == 0 || !is_unspoken(&all[left - 1]))
            return false;
    }
    while (left > 0 && is_unspoken(&all[left - 1]))
        left--;
    return !is_global || left == 0;
}

bool scoped_name_matches(const ScopedName *asked, const ScopedName *full) {
    bool by_type = components_match(asked->components, full->components, asked->is_global);
    if (asked->by_trait)
        return by_type && full->by_trait &&
               components_match(asked->by_trait, full->by_trait, false);
    return by_type || (full->by_trait &&
                       components_match(asked->components, full->by_trait, asked->is_global));
}

/* Symbols abbreviate operators and much of std, and Rust's encode what is not ASCII. */
const char *scoped_name_keyword(const ScopedName *asked) {
    static const char *const abbreviated[] = {"std",     "allocator", "string", "istream",
                                              "ostream", "iostream",  NULL};
    for (guint i = asked->components->len; i-- > 0;) {
        const char *word = g_array_index(asked->components, Component, i).identifier->str;
        word += *word == '~';
        if (word[word_length(word)] == '\0' && g_str_is_ascii(word) &&
            !g_strv_contains(abbreviated, word) && !g_str_has_prefix(word, "basic_"))
            return word;
    }
    return "";
}
