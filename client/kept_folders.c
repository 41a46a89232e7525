#include "client/kept_folders.h"

#include "shared/base/error.h"
#include "shared/base/hash.h"
#include "shared/job/kept_tests.h"
#include "shared/os/files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define ABOUT_FILE "about.txt"
#define ABOUT_HEADING "covfarm kept this folder for a failed test. The next job may remove it.\n"

enum {
    NAME_END_SIZE = 80,
    NAME_HASH_SIZE = 12,
};

/* The end of the test's name in safe characters, and its hash. */
static char *folder_name(const char *test) {
    GString *name = g_string_new(NULL);
    size_t size = strlen(test);
    for (const char *at = test + size - MIN(size, NAME_END_SIZE); *at; at++) {
        if (g_ascii_isalnum(*at) || (name->len > 0 && strchr("._", *at)))
            g_string_append_c(name, *at);
        else if (name->len > 0 && name->str[name->len - 1] != '-')
            g_string_append_c(name, '-');
    }
    if (name->len > 0 && name->str[name->len - 1] != '-')
        g_string_append_c(name, '-');
    ContentHash hash = content_hash(bytes_of_text(test));
    g_string_append_len(name, content_hash_text(&hash).text, NAME_HASH_SIZE);
    return g_string_free(name, FALSE);
}

/* A copy that the user has renamed is the user's. */
static bool is_kept_folder(const char *path) {
    g_autofree char *about = g_build_filename(path, ABOUT_FILE, NULL);
    g_autofree char *text = NULL;
    return g_regex_match_simple("[-/][0-9a-f]{12}\\z", path, G_REGEX_RAW, 0) &&
           !g_file_test(path, G_FILE_TEST_IS_SYMLINK) &&
           g_file_test(about, G_FILE_TEST_IS_REGULAR) &&
           g_file_get_contents(about, &text, NULL, NULL) && g_str_has_prefix(text, ABOUT_HEADING);
}

static void remove_earlier_folders(const char *parent) {
    g_autoptr(GDir) folder = g_dir_open(parent, 0, NULL);
    for (const char *name; folder && (name = g_dir_read_name(folder));) {
        g_autofree char *path = g_build_filename(parent, name, NULL);
        if (is_kept_folder(path))
            remove_tree(path);
    }
}

static bool create_folder(const char *path, GError **error) {
    return mkdir(path, 0777) == 0 || fail_errno(error, "cannot make %s", path);
}

static bool create_file(const char *folder, const char *name, Bytes content, mode_t mode,
                        GError **error) {
    g_autofree char *path = g_build_filename(folder, name, NULL);
    int file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (file < 0)
        return fail_errno(error, "cannot write %s", path);
    ssize_t step = 1;
    for (size_t done = 0; done < content.size && step > 0; done += (size_t)step)
        step = write(file, content.data + done, content.size - done);
    bool written = step > 0 || fail_errno(error, "cannot write %s", path);
    return close(file) == 0 ? written : written && fail_errno(error, "cannot write %s", path);
}

static bool create_entry(const char *folder, const KeptFile *file, GError **error) {
    g_autofree char *path = g_build_filename(folder, file->path, NULL);
    Bytes content = BYTES_OF_FIELD(file->content);
    if (file->kind == KEPT_FILE_KIND__KEPT_FOLDER)
        return create_folder(path, error);
    if (file->kind != KEPT_FILE_KIND__KEPT_LINK)
        return create_file(folder, file->path, content,
                           file->kind == KEPT_FILE_KIND__KEPT_PROGRAM ? 0777 : 0666, error);
    g_autofree char *target = text_of_bytes(content);
    return symlink(target, path) == 0 || fail_errno(error, "cannot make %s", path);
}

static char *about_text(const KeptTest *test) {
    GString *text = g_string_new(ABOUT_HEADING);
    g_string_append_printf(text,
                           "\nTest:     %s\nResult:   %s\nWorker:   %s\n\n"
                           "output.txt is what it printed, and rerun.sh runs it again.\n"
                           "files/ holds what it left in %s\n",
                           test->name, test->code, test->worker, test->folder);
    for (size_t i = 0; i < test->n_left_out; i++)
        g_string_append_printf(text, "%s  %s\n", i == 0 ? "\nLeft out:\n" : "", test->left_out[i]);
    return g_string_free(text, FALSE);
}

static bool write_test(const KeptTest *test, const char *parent, GError **error) {
    g_autofree char *name = folder_name(test->name);
    g_autofree char *folder = g_build_filename(parent, name, NULL);
    g_autofree char *files = g_build_filename(folder, "files", NULL);
    g_autofree char *about = about_text(test);
    if (!create_folder(folder, error) ||
        !create_file(folder, ABOUT_FILE, bytes_of_text(about), 0666, error) ||
        !create_file(folder, "output.txt", BYTES_OF_FIELD(test->output), 0666, error) ||
        !create_file(folder, "rerun.sh", bytes_of_text(test->script), 0700, error) ||
        !create_folder(files, error))
        return false;
    for (size_t i = 0; i < test->n_files; i++)
        if (!create_entry(files, test->files[i], error))
            return false;
    return true;
}

/* Without a parent it only checks. One test at a time is in memory. */
static bool each_test(Bytes file, const char *parent, KeptFolders *totals, GError **error) {
    *totals = (KeptFolders){0};
    Reader reader = reader_of(file);
    if (!kept_file_read_header(&reader, error))
        return false;
    while (reader_left(&reader) > 0) {
        g_autoptr(KeptTest) test = kept_file_read_test(&reader, error);
        if (!test || (parent && !write_test(test, parent, error)))
            return false;
        totals->tests++;
        totals->partial += test->n_left_out > 0;
    }
    return true;
}

bool kept_folders_write(Bytes file, const char *parent, KeptFolders *written, GError **error) {
    if (!each_test(file, NULL, written, error))
        return false;
    remove_earlier_folders(parent);
    return each_test(file, parent, written, error);
}
