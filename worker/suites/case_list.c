#include "worker/suites/case_list.h"

#include <stdbool.h>
#include <string.h>

/* "Group." lines, each followed by its cases, indented. Either may end in a comment. */
GStrv case_list_of_gtest(const char *listing) {
    g_autoptr(GStrvBuilder) cases = g_strv_builder_new();
    g_autofree char *text = g_strdup(listing);
    const char *group = NULL;
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        bool indented = g_str_has_prefix(line, "  ");
        line = g_strstrip(strsep(&line, "#"));
        if (!indented) {
            group = g_str_has_suffix(line, ".") && !strchr(line, ' ') ? line : NULL;
        } else if (group && *line) {
            g_autofree char *name = g_strconcat(group, line, NULL);
            g_strv_builder_add(cases, name);
        }
    }
    return g_strv_builder_end(cases);
}
