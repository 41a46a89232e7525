#include "cli/options/diff_option.h"

#include "coverage/diff/git.h"
#include "shared/os/files.h"

bool diff_names_file(const char *value) {
    return g_str_equal(value, "-") ||
           (g_file_test(value, G_FILE_TEST_EXISTS) && !g_file_test(value, G_FILE_TEST_IS_DIR));
}

char *diff_read(const char *value, GError **error) {
    if (diff_names_file(value)) {
        GString *text = read_text(value, error);
        return text ? g_string_free(text, FALSE) : NULL;
    }
    char *text = git_diff(value, error);
    if (!text)
        g_prefix_error(error, "--diff %s is neither a file nor a revision; ", value);
    return text;
}
