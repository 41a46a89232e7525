/* The text is some ":flag" lines, then a paragraph for each function: its name, and then numbers,
 * most of them under "#" headings. The values of a site are "value:count" lines. */
#include "shared/llvm/text_profile.h"

#include "shared/base/error.h"
#include "shared/base/order.h"
#include "shared/profile/format.h"

#include <inttypes.h>

#define UNKNOWN_TARGET "** External Symbol **"

enum {
    DIFFERENCES_SHOWN = 5
};

typedef struct {
    char *text; /* cut up in place */
    GString *flags;
    GHashTable *bodies; /* "name (hash N)" -> the rest of its paragraph */
    GHashTable *names;
} TextProfile;

static void text_profile_clear(TextProfile *profile) {
    g_hash_table_unref(profile->names);
    g_hash_table_unref(profile->bodies);
    g_string_free(profile->flags, TRUE);
    g_free(profile->text);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TextProfile, text_profile_clear)

static char *take_line(char **rest) {
    char *line = strsep(rest, "\n");
    return line ? line : "";
}

/* Not with strstr, which under a sanitizer measures all the remaining text at each call. */
static char *take_paragraph(char **rest) {
    char *paragraph = *rest;
    char *end = paragraph;
    while (end && *end && !(end[0] == '\n' && end[1] == '\n'))
        end++;
    *rest = end && *end ? end + 2 : NULL;
    if (end)
        *end = '\0';
    return paragraph;
}

static TextProfile text_profile_read(Bytes text) {
    TextProfile profile = {
        .text = text_of_bytes(text),
        .flags = g_string_new(NULL),
        .bodies = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .names = g_hash_table_new(g_str_hash, g_str_equal),
    };
    char *rest = profile.text;
    while (rest && (*rest == ':' || *rest == '#')) {
        const char *line = take_line(&rest);
        if (g_str_equal(line, ":temporal_prof_traces"))
            take_paragraph(&rest);
        else if (*line == ':')
            g_string_append(profile.flags, line);
    }
    while (rest && *rest) {
        char *body = take_paragraph(&rest);
        char *name = take_line(&body);
        take_line(&body); /* the heading of the hash */
        char *key = g_strdup_printf("%s (hash %s)", name, take_line(&body));
        g_hash_table_insert(profile.bodies, key, body ? body : "");
        g_hash_table_add(profile.names, name);
    }
    return profile;
}

static bool is_value_line(const char *line) {
    return line && *line != '#' && strchr(line, ':');
}

static gboolean append_value(gpointer value, gpointer count, gpointer out) {
    g_string_append_printf(out, " %s:%" PRIu64, (char *)value, (uint64_t)GPOINTER_TO_SIZE(count));
    return FALSE;
}

/* Appends a site's values in order, with repeats summed. A target that is not among `known` cannot
 * be named by both sides. Returns the line after them. */
static char **append_site(GString *out, char **line, GHashTable *known) {
    g_autoptr(GTree) counts = g_tree_new_with_data(compare_string_keys, NULL);
    size_t size = 0;
    for (; is_value_line(*line); line++, size++) {
        char *colon = strrchr(*line, ':');
        *colon = '\0';
        char *value =
            g_ascii_isdigit(**line) || g_hash_table_contains(known, *line) ? *line : UNKNOWN_TARGET;
        uint64_t count = saturating_add(GPOINTER_TO_SIZE(g_tree_lookup(counts, value)),
                                        g_ascii_strtoull(colon + 1, NULL, 10));
        g_tree_insert(counts, value, hash_key(count));
    }
    g_string_append(out, " [");
    if (size < SITE_VALUE_LIMIT)
        g_tree_foreach(counts, append_value, out);
    else
        g_string_append(out, " full");
    g_string_append(out, " ]");
    return line;
}

/* A function's numbers on one line, in a form that depends on no order. */
static char *canonical(const char *body, GHashTable *known) {
    g_auto(GStrv) lines = g_strsplit(body, "\n", -1);
    GString *out = g_string_new(NULL);
    for (char **line = lines; *line;) {
        if (is_value_line(line[1])) {
            line = append_site(out, line + 1, known); /* past the number of its values */
            continue;
        }
        if (**line != '#')
            g_string_append_printf(out, " %s", *line);
        line++;
    }
    return g_string_free(out, FALSE);
}

typedef struct {
    GString *shown;
    size_t count;
} Differences;

static void add_difference(Differences *differences, const char *function, const char *ours,
                           const char *theirs) {
    size_t same = 0;
    while (ours[same] && ours[same] == theirs[same])
        same++;
    size_t from = same > 60 ? same - 60 : 0;
    if (++differences->count <= DIFFERENCES_SHOWN)
        g_string_append_printf(differences->shown, "\n  %s: covfarm has%s%.120s; LLVM has%s%.120s",
                               function, from ? " ..." : "", ours + from, from ? " ..." : "",
                               theirs + from);
}

static void compare_bodies(Differences *differences, const char *function, const char *ours,
                           const char *theirs, GHashTable *known) {
    if (g_strcmp0(ours, theirs) == 0)
        return;
    g_autofree char *our_form = ours ? canonical(ours, known) : g_strdup(" no record");
    g_autofree char *their_form = theirs ? canonical(theirs, known) : g_strdup(" no record");
    if (!g_str_equal(our_form, their_form))
        add_difference(differences, function, our_form, their_form);
}

bool text_profiles_same(Bytes ours, Bytes reference, bool subset, GError **error) {
    g_auto(TextProfile) mine = text_profile_read(ours);
    g_auto(TextProfile) theirs = text_profile_read(reference);
    if (!g_string_equal(mine.flags, theirs.flags))
        return fail(error, ERROR_FAILED, "the kinds differ: covfarm has '%s'; LLVM has '%s'",
                    mine.flags->str, theirs.flags->str);

    g_autoptr(GString) shown = g_string_new(NULL);
    Differences differences = {shown, 0};
    GHashTableIter each;
    gpointer function;
    gpointer body;
    for (g_hash_table_iter_init(&each, mine.bodies);
         g_hash_table_iter_next(&each, &function, &body);)
        compare_bodies(&differences, function, body, g_hash_table_lookup(theirs.bodies, function),
                       mine.names);
    for (g_hash_table_iter_init(&each, theirs.bodies);
         !subset && g_hash_table_iter_next(&each, &function, &body);)
        if (!g_hash_table_contains(mine.bodies, function))
            compare_bodies(&differences, function, NULL, body, mine.names);
    if (differences.count > 0)
        return fail(error, ERROR_FAILED, "%zu of %u functions differ:%s", differences.count,
                    g_hash_table_size(theirs.bodies), shown->str);
    return true;
}
