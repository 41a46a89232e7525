#include "coverage/query/line_askers.h"

#include "coverage/diff/line_map.h"
#include "coverage/diff/text_before.h"

#define WORD_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_"

/* What is learned from one source stays for the next, which errs on the wide side. */
struct LineAskers {
    const TestIndex *index;
    ProjectFiles *files;
    GHashTable *read;      /* paths */
    GHashTable *bodies;    /* a macro's name -> GString of all its definitions */
    GHashTable *sure;      /* the names that ask for the line by themselves */
    GHashTable *variables; /* names in capitals that the current source uses as objects */
    bool knows_rust;
};

static const char *const builtin_askers[] = {"__LINE__", "__builtin_LINE", "line!", NULL};

static const char *const harmless_macros[] = {"assert",
                                              "assert!",
                                              "assert_eq!",
                                              "assert_ne!",
                                              "debug_assert!",
                                              "debug_assert_eq!",
                                              "debug_assert_ne!",
                                              "cfg!",
                                              "concat!",
                                              "env!",
                                              "eprint!",
                                              "eprintln!",
                                              "format!",
                                              "format_args!",
                                              "matches!",
                                              "print!",
                                              "println!",
                                              "stringify!",
                                              "vec!",
                                              "write!",
                                              "writeln!",
                                              NULL};

static void body_free(void *body) {
    g_string_free(body, TRUE);
}

LineAskers *line_askers_new(const TestIndex *index, const Bundle *bundle, const char *top) {
    LineAskers *askers = g_new(LineAskers, 1);
    *askers = (LineAskers){
        .index = index,
        .files = project_files_new(index, bundle, top),
        .read = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .bodies = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, body_free),
        .variables = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .sure = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
    };
    for (const char *const *name = builtin_askers; *name; name++)
        g_hash_table_add(askers->sure, g_strdup(*name));
    return askers;
}

void line_askers_free(LineAskers *askers) {
    if (!askers)
        return;
    project_files_free(askers->files);
    g_hash_table_unref(askers->read);
    g_hash_table_unref(askers->bodies);
    g_hash_table_unref(askers->sure);
    g_hash_table_unref(askers->variables);
    g_free(askers);
}

/* ---- Learning ---- */

static void add_matches(GHashTable *names, const char *pattern, const char *code) {
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(regex, code, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL))
        g_hash_table_add(names, g_match_info_fetch(match, 1));
}

/* C++ evaluates a default argument where the function is called. */
static void learn_functions(LineAskers *askers, const char *code) {
    if (strstr(code, "track_caller"))
        add_matches(askers->sure, "#\\[track_caller\\][^{;]*?\\bfn (\\w+)", code);
    if (strstr(code, "source_location") || strstr(code, "__builtin_LINE"))
        add_matches(askers->sure,
                    "\\b(\\w+) ?\\((?:[^(){};]|\\([^(){};]*\\))*?= ?[\\w:]*"
                    "(?:source_location::current|__builtin_LINE)",
                    code);
}

static void learn_macro(LineAskers *askers, const char *definition) {
    size_t length = strspn(definition, WORD_CHARACTERS);
    g_autofree char *name = g_strndup(definition, length);
    GString *body = g_hash_table_lookup(askers->bodies, name);
    if (!body) {
        body = g_string_new(NULL);
        g_hash_table_insert(askers->bodies, g_steal_pointer(&name), body);
    }
    g_string_append_c(g_string_append(body, definition + length), ' ');
}

/* `directive` is what follows the '#'. */
static void learn_directive(LineAskers *askers, const char *path, const char *directive,
                            GPtrArray *included) {
    directive += strspn(directive, " ");
    const char *rest = directive + strspn(directive, WORD_CHARACTERS);
    rest += strspn(rest, " ");
    if (g_str_has_prefix(directive, "define")) {
        learn_macro(askers, rest);
    } else if ((g_str_has_prefix(directive, "include") || g_str_has_prefix(directive, "import")) &&
               (*rest == '"' || *rest == '<')) {
        g_autofree char *name = g_strndup(rest + 1, strcspn(rest + 1, "\">"));
        g_ptr_array_extend_and_steal(included, project_files_included(askers->files, path, name));
    }
}

/* Adds to `included` the paths that the text may include. */
static void learn_text(LineAskers *askers, const char *path, const GArray *lines,
                       GPtrArray *included) {
    g_autoptr(GString) text = lines_joined(lines, 1, lines->len);
    g_auto(Outline) outline =
        outline_of(text->str, &(OpenConstructs){.language = language_of(path)});
    for (char *splice = outline.code->str; (splice = strstr(splice, "\\\n"));)
        splice[0] = splice[1] = ' ';
    learn_functions(askers, outline.code->str);
    g_auto(GStrv) parts = g_strsplit(outline.code->str, "\n", -1);
    for (char **part = parts; *part; part++)
        if (**part == '#')
            learn_directive(askers, path, *part + 1, included);
}

static void learn(LineAskers *askers, const char *path, const GArray *lines) {
    g_autoptr(GPtrArray) pending = g_ptr_array_new_with_free_func(g_free);
    learn_text(askers, path, lines, pending);
    if (language_of(path) == LANGUAGE_RUST && !askers->knows_rust) {
        const GPtrArray *sources = index_paths(askers->index);
        for (guint i = 0; i < sources->len; i++)
            if (language_of(sources->pdata[i]) == LANGUAGE_RUST)
                g_ptr_array_add(pending, g_strdup(sources->pdata[i]));
        askers->knows_rust = true;
    }
    for (guint i = 0; i < pending->len; i++) {
        const char *other = pending->pdata[i];
        g_autoptr(GBytes) text = g_hash_table_add(askers->read, g_strdup(other))
                                     ? project_files_read(askers->files, other)
                                     : NULL;
        g_autoptr(GArray) its_lines = text ? text_lines(bytes_of(text)) : NULL;
        if (its_lines)
            learn_text(askers, other, its_lines, pending);
    }
}

/* ---- Judging ---- */

/* By custom, a macro of C has a name in capitals. A name that a macro pastes together is not known.
 */
static bool seems_a_macro(const char *word, const char *after) {
    after += strspn(after, " ");
    bool is_in_capitals =
        strlen(word) > 2 && g_ascii_isupper(*word) && !strpbrk(word, G_CSET_a_2_z);
    return g_str_has_suffix(word, "!") ||
           (is_in_capitals && (*after == '(' || g_str_has_prefix(after, "##")));
}

/* Adds to `bodies` those of the macros that the code uses, unless they are there. */
static Asking judge_words(const LineAskers *askers, const char *code, GPtrArray *bodies) {
    Asking asking = strstr(code, "source_location::current") ? ASKING_SURELY : ASKING_NOT;
    while (*(code += strcspn(code, WORD_CHARACTERS))) {
        size_t length = strspn(code, WORD_CHARACTERS);
        length += code[length] == '!' && code[length + 1] && strchr("([{ ", code[length + 1]);
        g_autofree char *word = g_strndup(code, length);
        code += length;
        if (g_hash_table_contains(askers->sure, word))
            return ASKING_SURELY;
        if (g_strv_contains(harmless_macros, word) || strcasestr(word, "unreachable"))
            continue;
        GString *body = g_hash_table_lookup(askers->bodies, word);
        if (body && !g_ptr_array_find(bodies, body, NULL))
            g_ptr_array_add(bodies, body);
        if (!body && seems_a_macro(word, code) && !g_hash_table_contains(askers->variables, word))
            asking = MAX(asking, ASKING_PERHAPS);
    }
    return asking;
}

static Asking judge_code(const LineAskers *askers, const char *code) {
    g_autoptr(GPtrArray) bodies = g_ptr_array_new();
    Asking asking = judge_words(askers, code, bodies);
    for (guint i = 0; asking != ASKING_SURELY && i < bodies->len; i++) {
        Asking inner = judge_words(askers, ((const GString *)bodies->pdata[i])->str, bodies);
        asking = MAX(asking, inner);
    }
    return asking;
}

Asking *line_askers_find(LineAskers *askers, const char *path, const GArray *lines) {
    learn(askers, path, lines);
    g_autoptr(GString) text = lines_joined(lines, 1, lines->len);
    g_hash_table_remove_all(askers->variables);
    add_matches(askers->variables, "\\b([A-Z]\\w+)(?:\\.\\w|->)", text->str);
    Asking *askings = g_new(Asking, lines->len);
    OpenConstructs open = {.language = language_of(path)};
    for (guint i = 0; i < lines->len; i++) {
        g_autoptr(GString) line = lines_joined(lines, i + 1, 1);
        g_auto(Outline) outline = outline_of(line->str, &open);
        bool is_directive = outline.has_directive && open.language != LANGUAGE_RUST;
        askings[i] = is_directive ? ASKING_NOT : judge_code(askers, outline.code->str);
    }
    return askings;
}
