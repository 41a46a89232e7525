#include "worker/suites/cmake_regex.h"

/* In CMake's regular expressions a brace is plain, a backslash only quotes, and not even that
 * between brackets. */
static char *perl_pattern(const char *pattern) {
    GString *perl = g_string_new(NULL);
    const char *set = NULL; /* the first member of the open brackets */
    for (const char *at = pattern; *at; at++) {
        if (set) {
            if (*at == '\\' || *at == '[')
                g_string_append_c(perl, '\\');
            else if (*at == ']' && at > set)
                set = NULL;
        } else if (*at == '[') {
            set = at + (at[1] == '^' ? 2 : 1);
        } else if (*at == '{') {
            g_string_append_c(perl, '\\');
        } else if (*at == '\\' && at[1]) {
            at++;
            g_string_append(perl, g_ascii_isalnum(*at) ? "" : "\\");
        }
        g_string_append_c(perl, *at);
    }
    return g_string_free(perl, FALSE);
}

GRegex *cmake_regex_new(const char *pattern) {
    g_autofree char *perl = perl_pattern(pattern);
    return g_regex_new(perl, G_REGEX_RAW | G_REGEX_DOTALL | G_REGEX_DOLLAR_ENDONLY, 0, NULL);
}
