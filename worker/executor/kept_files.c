#include "worker/executor/kept_files.h"

#include "shared/base/order.h"
#include "shared/os/paths.h"

#include <errno.h>
#include <sys/stat.h>

enum {
    MOST_FOLDERS = KEPT_ENTRIES_OF_TEST / 2,
    MOST_ENTRIES_SEEN = 100 * 1000,
    MOST_OMISSIONS_NAMED = 100,
};

/* A file or a link that may be kept. */
typedef struct {
    char *path;
    uint64_t size;
    KeptFileKind kind;
} Candidate;

typedef struct {
    KeptTest *test;
    const char *root;
    GArray *candidates;
    size_t seen;
    size_t omissions;
} Walk;

static void leave_out(Walk *walk, const char *path, const char *format, ...) G_GNUC_PRINTF(3, 4);
static void leave_out(Walk *walk, const char *path, const char *format, ...) {
    if (walk->omissions++ >= MOST_OMISSIONS_NAMED)
        return;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *reason = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    MESSAGE_APPEND(walk->test, left_out, g_strdup_printf("%s: %s", *path ? path : ".", reason));
}

/* Takes the content over. */
static void keep(Walk *walk, const char *path, KeptFileKind kind, char *content, size_t size) {
    KeptFile *file = MESSAGE_NEW(kept_file);
    file->path = g_strdup(path);
    file->kind = kind;
    file->content = (ProtobufCBinaryData){size, (uint8_t *)content};
    MESSAGE_APPEND(walk->test, files, file);
}

static void look_at(Walk *walk, const char *path) {
    g_autofree char *full = g_build_filename(walk->root, path, NULL);
    struct stat status;
    if (!kept_path_is_safe(path)) {
        leave_out(walk, path, "its path is longer than %d bytes", KEPT_PATH_SIZE);
    } else if (lstat(full, &status) != 0) {
        leave_out(walk, path, "%s", g_strerror(errno));
    } else if (S_ISDIR(status.st_mode) && walk->test->n_files >= MOST_FOLDERS) {
        leave_out(walk, path, "over the limit of %d folders for a test", MOST_FOLDERS);
    } else if (S_ISDIR(status.st_mode)) {
        keep(walk, path, KEPT_FILE_KIND__KEPT_FOLDER, NULL, 0);
    } else if (S_ISREG(status.st_mode) || S_ISLNK(status.st_mode)) {
        Candidate found = {g_strdup(path), (uint64_t)status.st_size, KEPT_FILE_KIND__KEPT_LINK};
        if (S_ISREG(status.st_mode))
            found.kind =
                status.st_mode & S_IXUSR ? KEPT_FILE_KIND__KEPT_PROGRAM : KEPT_FILE_KIND__KEPT_FILE;
        g_array_append_val(walk->candidates, found);
    } else {
        leave_out(walk, path, "it is a pipe, a socket or a device");
    }
}

static void read_folder(Walk *walk, const char *path) {
    g_autofree char *full = g_build_filename(walk->root, path, NULL);
    g_autoptr(GError) error = NULL;
    g_autoptr(GDir) folder = g_dir_open(full, 0, &error);
    if (!folder)
        leave_out(walk, path, "%s", error->message);
    for (const char *name; folder && (name = g_dir_read_name(folder));) {
        if (walk->seen++ >= MOST_ENTRIES_SEEN) {
            leave_out(walk, path, "not searched to its end, after %d entries", MOST_ENTRIES_SEEN);
            return;
        }
        g_autofree char *child = g_build_filename(path, name, NULL);
        look_at(walk, child);
    }
}

/* A link that leads elsewhere would show, on the user's machine, a file that the test never saw. */
static void keep_link(Walk *walk, const char *path, const char *full) {
    g_autofree char *target = g_file_read_link(full, NULL);
    g_autofree char *parent = g_path_get_dirname(full);
    const char *relative = target ? target : "";
    if (*relative == '/' && path_is_within(relative, parent) && relative[strlen(parent)])
        relative += strlen(parent) + 1;
    if (kept_link_is_safe(relative))
        keep(walk, path, KEPT_FILE_KIND__KEPT_LINK, g_strdup(relative), strlen(relative));
    else
        leave_out(walk, path, "it is a link that leaves its folder, to %s", target ? target : "?");
}

static void keep_candidate(Walk *walk, const Candidate *candidate, uint64_t *room) {
    g_autofree char *full = g_build_filename(walk->root, candidate->path, NULL);
    g_autoptr(GError) error = NULL;
    char *content;
    gsize size;
    if (walk->test->n_files >= KEPT_ENTRIES_OF_TEST) {
        leave_out(walk, candidate->path, "over the limit of %d files and folders for a test",
                  KEPT_ENTRIES_OF_TEST);
    } else if (candidate->kind == KEPT_FILE_KIND__KEPT_LINK) {
        keep_link(walk, candidate->path, full);
    } else if (candidate->size > *room) {
        leave_out(walk, candidate->path,
                  "its %" G_GUINT64_FORMAT " bytes would pass the limit of %d MiB for a test",
                  candidate->size, KEPT_MIB_OF_TEST);
    } else if (!g_file_get_contents(full, &content, &size, &error)) {
        leave_out(walk, candidate->path, "%s", error->message);
    } else {
        keep(walk, candidate->path, candidate->kind, content, MIN(size, candidate->size));
        *room -= candidate->size;
    }
}

static int compare_candidates(const void *first, const void *second) {
    const Candidate *a = first;
    const Candidate *b = second;
    return a->size != b->size ? ORDER(a->size, b->size) : strcmp(a->path, b->path);
}

static void candidate_clear(void *candidate) {
    g_free(((Candidate *)candidate)->path);
}

void kept_files_add(KeptTest *test, const char *folder) {
    struct stat status;
    if (lstat(folder, &status) != 0 || !S_ISDIR(status.st_mode))
        return;
    g_autoptr(GArray) candidates = g_array_new(FALSE, FALSE, sizeof(Candidate));
    g_array_set_clear_func(candidates, candidate_clear);
    Walk walk = {.test = test, .root = folder, .candidates = candidates};
    read_folder(&walk, "");
    for (size_t i = 0; i < test->n_files;
         i++) /* so far there are only folders, and this adds more */
        read_folder(&walk, test->files[i]->path);
    g_array_sort(candidates, compare_candidates);
    uint64_t room = (uint64_t)KEPT_MIB_OF_TEST << 20;
    for (guint i = 0; i < candidates->len; i++)
        keep_candidate(&walk, &g_array_index(candidates, Candidate, i), &room);
    if (walk.omissions > MOST_OMISSIONS_NAMED)
        MESSAGE_APPEND(test, left_out,
                       g_strdup_printf("and %zu more", walk.omissions - MOST_OMISSIONS_NAMED));
}
