#include "shared/os/files.h"

#include "shared/base/error.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    TEXT_FILE_LIMIT = 1 << 30
};

struct AtomicFile {
    char *path;
    char *temporary; /* NULL when written in place, and after the rename */
    FILE *stream;
};

/* As far as this user may. A group that cannot be kept gets no rights from the old one. */
static void take_on_ownership(int descriptor, const struct stat *replaced) {
    bool same_group = fchown(descriptor, replaced->st_uid, replaced->st_gid) == 0 ||
                      fchown(descriptor, (uid_t)-1, replaced->st_gid) == 0;
    mode_t mode = replaced->st_mode & 0777;
    fchmod(descriptor, same_group ? mode : (mode & 0707) | (mode & 07) << 3);
}

static AtomicFile *open_for(const char *path, bool is_secret, GError **error) {
    g_autoptr(AtomicFile) file = g_new0(AtomicFile, 1);
    struct stat status;
    bool exists = stat(path, &status) == 0;
    int descriptor;
    if (exists && !S_ISREG(status.st_mode)) {
        file->path = g_strdup(path);
        descriptor = open(path, O_WRONLY | O_CLOEXEC);
    } else {
        char *target = exists ? realpath(path, NULL) : NULL;
        file->path = target ? target : g_strdup(path);
        g_autofree char *temporary = g_strconcat(file->path, ".XXXXXX", NULL);
        descriptor = g_mkstemp_full(temporary, O_WRONLY | O_CLOEXEC, is_secret ? 0600 : 0666);
        if (descriptor >= 0 && exists && !is_secret)
            take_on_ownership(descriptor, &status);
        if (descriptor >= 0)
            file->temporary = g_steal_pointer(&temporary);
    }
    if (descriptor < 0) {
        fail_errno(error, "cannot write %s", path);
        return NULL;
    }
    file->stream = fdopen(descriptor, "w");
    return g_steal_pointer(&file);
}

AtomicFile *atomic_file_open(const char *path, GError **error) {
    return open_for(path, false, error);
}

FILE *atomic_file_stream(AtomicFile *file) {
    return file->stream;
}

static bool sync_parent(const char *path) {
    g_autofree char *parent = g_path_get_dirname(path);
    int descriptor = open(parent, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return false;
    bool synced = fsync(descriptor) == 0;
    close(descriptor);
    return synced;
}

bool atomic_file_commit(AtomicFile *file, bool durable, GError **error) {
    durable = durable && file->temporary;
    if (fflush(file->stream) != 0 || ferror(file->stream) ||
        (durable && fsync(fileno(file->stream)) != 0) ||
        fclose(g_steal_pointer(&file->stream)) != 0 ||
        (file->temporary && rename(file->temporary, file->path) != 0) ||
        (durable && !sync_parent(file->path)))
        return fail_errno(error, "cannot write %s", file->path);
    g_clear_pointer(&file->temporary, g_free);
    return true;
}

void atomic_file_free(AtomicFile *file) {
    if (!file)
        return;
    if (file->stream)
        fclose(file->stream);
    if (file->temporary)
        unlink(file->temporary);
    g_free(file->temporary);
    g_free(file->path);
    g_free(file);
}

bool write_private_file(const char *path, const char *text, GError **error) {
    g_autoptr(AtomicFile) file = open_for(path, true, error);
    if (!file)
        return false;
    fputs(text, file->stream);
    return atomic_file_commit(file, true, error);
}

bool check_writable(const char *path, GError **error) {
    struct stat status;
    if (stat(path, &status) == 0 && S_ISFIFO(status.st_mode))
        return true; /* opening and closing it would end its reader */
    g_autoptr(AtomicFile) file = atomic_file_open(path, error);
    return file != NULL;
}

GBytes *map_file(const char *path, GError **error) {
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK); /* a pipe must not block it */
    if (descriptor < 0) {
        fail_errno(error, "cannot read %s", path);
        return NULL;
    }
    struct stat status;
    g_autoptr(GMappedFile) file = NULL;
    if (fstat(descriptor, &status) == 0 && !S_ISREG(status.st_mode))
        g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_INVAL, "%s is not a regular file", path);
    else if (!(file = g_mapped_file_new_from_fd(descriptor, FALSE, NULL)))
        fail_errno(error, "cannot map %s", path);
    close(descriptor);
    return file ? g_mapped_file_get_bytes(file) : NULL;
}

bool make_folder(const char *path, mode_t mode, GError **error) {
    return (mkdir(path, 0700) == 0 && chmod(path, mode) == 0) ||
           fail_errno(error, "cannot make the folder %s", path);
}

void remove_tree(const char *path) {
    struct stat status;
    if (unlink(path) == 0 || lstat(path, &status) != 0 || !S_ISDIR(status.st_mode))
        return;
    chmod(path, 0700); /* tests leave read-only folders behind */
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    for (const char *name; folder && (name = g_dir_read_name(folder));) {
        g_autofree char *child = g_build_filename(path, name, NULL);
        remove_tree(child);
    }
    rmdir(path);
}

size_t byte_order_mark_size(const char *text) {
    static const char mark[] = "\xef\xbb\xbf";
    return g_str_has_prefix(text, mark) ? strlen(mark) : 0;
}

GString *read_text(const char *path, GError **error) {
    FILE *stream = fopen(g_str_equal(path, "-") ? "/dev/stdin" : path, "re");
    if (!stream) {
        fail_errno(error, "cannot read %s", path);
        return NULL;
    }
    g_autoptr(GString) text = g_string_new(NULL);
    char block[1 << 16];
    bool read = true;
    while (read && !feof(stream)) {
        size_t size = fread(block, 1, sizeof block, stream);
        g_string_append_len(text, block, (gssize)size);
        if (ferror(stream))
            read = fail_errno(error, "cannot read %s", path);
        else if (memchr(block, '\0', size))
            read = fail(error, ERROR_INVALID,
                        "%s holds NUL bytes, as UTF-16 does: save it as UTF-8 text", path);
        else if (text->len > TEXT_FILE_LIMIT)
            read = fail(error, ERROR_INVALID, "%s is over the limit of 1 GiB for a text", path);
    }
    fclose(stream);
    g_string_erase(text, 0, (gssize)byte_order_mark_size(text->str));
    return read ? g_steal_pointer(&text) : NULL;
}

static GStrv read_lines(const char *path, bool drops_comments, GError **error) {
    g_autoptr(GString) text = read_text(path, error);
    if (!text)
        return NULL;
    char *rest = text->str;
    g_autoptr(GStrvBuilder) lines = g_strv_builder_new();
    for (char *line; (line = strsep(&rest, "\r\n"));) {
        line = g_strstrip(line + byte_order_mark_size(line));
        if (*line && (!drops_comments || *line != '#'))
            g_strv_builder_add(lines, line);
    }
    return g_strv_builder_end(lines);
}

GStrv read_list_file(const char *path, GError **error) {
    return read_lines(path, true, error);
}

GStrv read_list_file_with_comments(const char *path, GError **error) {
    return read_lines(path, false, error);
}
