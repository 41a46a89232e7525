#include "coverage/diff/renames.h"

#include "coverage/diff/line_map.h"

enum {
    MOST_PAIRS = 400
};

static const char *file_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

static double share_that_stayed(Bytes before, Bytes after) {
    g_autoptr(GArray) old_lines = text_lines(before);
    g_autoptr(GArray) new_lines = text_lines(after);
    g_autoptr(LineMap) map = line_map_new(before, after);
    guint stayed = 0;
    for (uint32_t line = 1; line <= old_lines->len; line++)
        stayed += line_map_forward(map, line) != 0;
    return (double)stayed / MAX(MAX(old_lines->len, new_lines->len), 1);
}

GPtrArray *renames_find(const GArray *gone, const GArray *come) {
    bool tries_all = (uint64_t)gone->len * come->len <= MOST_PAIRS;
    g_autoptr(GHashTable) taken = g_hash_table_new(NULL, NULL);
    GPtrArray *origins = g_ptr_array_new();
    for (guint i = 0; i < come->len; i++) {
        const NamedText *file = &g_array_index(come, NamedText, i);
        NamedText *best = NULL;
        double most = 0;
        for (guint k = 0; k < gone->len; k++) {
            NamedText *earlier = &g_array_index(gone, NamedText, k);
            if (g_hash_table_contains(taken, earlier) ||
                !(tries_all || g_str_equal(file_name(earlier->path), file_name(file->path)) ||
                  bytes_equal(earlier->text, file->text)))
                continue;
            double share = share_that_stayed(earlier->text, file->text);
            if (share >= 0.5 && share > most) {
                best = earlier;
                most = share;
            }
        }
        g_hash_table_add(taken, best);
        g_ptr_array_add(origins, best);
    }
    return origins;
}
