#include "coverage/report/llvm_cov_pages.h"

#include "shared/os/files.h"

#include <sys/stat.h>
#include <unistd.h>

#define PAGE_START "<!doctype html><html><head><meta name='viewport'"
#define SIGNPOST_START "<!doctype html><meta http-equiv='refresh' content='0; url="

static bool starts_with(const char *path, const char *start) {
    g_autoptr(GBytes) content =
        g_str_has_suffix(path, ".html") && g_file_test(path, G_FILE_TEST_IS_REGULAR)
            ? map_file(path, NULL)
            : NULL;
    return content && bytes_of(content).size >= strlen(start) &&
           memcmp(bytes_of(content).data, start, strlen(start)) == 0;
}

/* The folders under `folder` and the pages in them, each folder after what it holds. */
static void list_under(const char *folder, GPtrArray *folders, GPtrArray *pages) {
    g_autoptr(GDir) entries =
        g_file_test(folder, G_FILE_TEST_IS_SYMLINK) ? NULL : g_dir_open(folder, 0, NULL);
    if (!entries)
        return;
    for (const char *name; (name = g_dir_read_name(entries));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        if (starts_with(path, PAGE_START))
            g_ptr_array_add(pages, g_steal_pointer(&path));
        else
            list_under(path, folders, pages);
    }
    g_ptr_array_add(folders, g_strdup(folder));
}

static void remove_in(const char *folder, const char *name) {
    g_autofree char *path = g_build_filename(folder, name, NULL);
    unlink(path);
}

static char *top_of_pages(const char *folder, bool has_room) {
    return g_build_filename(folder, has_room ? LLVM_COV_ROOM : "coverage/", NULL);
}

void llvm_cov_pages_remove(const char *folder) {
    g_autofree char *index = g_build_filename(folder, "index.html", NULL);
    bool has_room = starts_with(index, SIGNPOST_START LLVM_COV_ROOM);
    if (!has_room && !starts_with(index, PAGE_START))
        return;
    g_autoptr(GPtrArray) folders = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) pages = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *top = top_of_pages(folder, has_room);
    list_under(top, folders, pages);
    if (!has_room)
        g_ptr_array_add(pages, g_strdup(index));
    for (guint i = 0; i < pages->len; i++) {
        g_autofree char *home = g_path_get_dirname(pages->pdata[i]);
        if (g_str_has_suffix(pages->pdata[i], "/index.html")) {
            remove_in(home, "style.css");
            remove_in(home, "control.js");
        }
        unlink(pages->pdata[i]);
    }
    unlink(index);
    for (guint i = 0; i < folders->len; i++)
        rmdir(folders->pdata[i]);
}

/* ---- Mending ---- */

static bool rewrite(const char *path, const char *pattern, GRegexEvalCallback replace,
                    void *context, GError **error) {
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
    g_autofree char *text = NULL;
    gsize size;
    if (!g_file_get_contents(path, &text, &size, error))
        return false;
    g_autofree char *mended =
        g_regex_replace_eval(regex, text, (gssize)size, 0, 0, replace, context, error);
    return mended &&
           g_file_set_contents_full(path, mended, -1, G_FILE_SET_CONTENTS_NONE, 0666, error);
}

/* The name is escaped for HTML already, and "&#39;" must keep its '#'. */
static gboolean escape_link(const GMatchInfo *match, GString *out, void *unused G_GNUC_UNUSED) {
    g_autofree char *link = g_match_info_fetch(match, 0);
    for (const char *at = link; *at; at++) {
        if (strchr("%?\\", *at) || (*at == '#' && at[-1] != '&'))
            g_string_append_printf(out, "%%%02X", *at);
        else
            g_string_append_c(out, *at);
    }
    return FALSE;
}

static gboolean put_way(const GMatchInfo *match G_GNUC_UNUSED, GString *out, void *way) {
    g_string_append(out, way);
    return FALSE;
}

static bool mend_way_to_style(const char *page, const char *folder, const char *room,
                              GError **error) {
    g_autoptr(GString) way = g_string_new(NULL);
    g_autofree char *top = g_build_filename(folder, "/", NULL);
    for (const char *at = page + strlen(top); (at = strchr(at, '/')); at++)
        g_string_append(way, "../");
    g_string_append(way, room);
    return rewrite(page, "(?<=href='|src=')(\\.\\./)+(?=style\\.css'|control\\.js')", put_way,
                   way->str, error);
}

bool llvm_cov_pages_mend(const char *folder, const char *room, GError **error) {
    g_autoptr(GPtrArray) folders = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) pages = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *top = top_of_pages(folder, *room);
    list_under(top, folders, pages);
    mode_t mask = umask(0);
    umask(mask);
    for (guint i = 0; i < folders->len; i++)
        chmod(folders->pdata[i], 0777 & ~mask);
    for (guint i = 0; *room && i < pages->len; i++)
        if (!mend_way_to_style(pages->pdata[i], folder, room, error))
            return false;
    g_autofree char *index = g_build_filename(folder, room, "index.html", NULL);
    if (!rewrite(index, "<a href='coverage/[^']*'", escape_link, NULL, error))
        return false;
    g_autofree char *signpost = g_build_filename(folder, "index.html", NULL);
    g_autofree char *text = g_strdup_printf(SIGNPOST_START "%sindex.html'>\n", room);
    return !*room || g_file_set_contents(signpost, text, -1, error);
}
