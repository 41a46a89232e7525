#include "worker/capture/spool_root.h"

#include "shared/base/error.h"
#include "shared/os/files.h"
#include "shared/os/walk.h"

#include <stdlib.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define TMPFS "/dev/shm"

/* Links in the scratch folder to what the spool root has made elsewhere. */
#define FOLDER_LINK "spool-root"
#define ALIAS_LINK "spool-root-alias"

enum {
    TMPFS_ROOM = 1 << 30, /* a container's is 64 MB, less than one raw profile of llc */
    SET_ASIDE_LIMIT = 8,
    PATH_LIMIT = SPOOL_PATH_LIMIT / 2,
};

struct SpoolRoot {
    const char *scratch;
    char *parent;
    char *path;
    int spools_named; /* atomic */
    int spools;       /* atomic */

    GMutex lock;
    char *quarantine;
    unsigned files_set_aside;
    uint64_t peak;
};

static bool is_roomy_and_executable(const char *folder) {
    struct statvfs disk;
    return access(folder, W_OK) == 0 && statvfs(folder, &disk) == 0 && !(disk.f_flag & ST_NOEXEC) &&
           (uint64_t)disk.f_bavail * disk.f_frsize >= TMPFS_ROOM;
}

/* Tests may change their user, so anyone may pass through who knows the random name inside. */
static char *make_secret_path(const SpoolRoot *root, const char *parent, const char *link_name,
                              GError **error) {
    g_autofree char *folder = g_build_filename(parent, "covfarm-XXXXXX", NULL);
    g_autofree char *link = g_build_filename(root->scratch, link_name, NULL);
    if (!g_mkdtemp(folder) || symlink(folder, link) != 0 || chmod(folder, 0711) != 0) {
        fail_errno(error, "cannot make a spool in %s", parent);
        return NULL;
    }
    g_autofree char *secret = g_uuid_string_random();
    return g_build_filename(folder, secret, NULL);
}

static bool take_plain_alias(SpoolRoot *root, GError **error) {
    g_autofree char *alias = make_secret_path(root, "/tmp", ALIAS_LINK, error);
    if (!alias)
        return false;
    if (symlink(root->path, alias) != 0)
        return fail_errno(error, "cannot make the link %s", alias);
    g_free(root->path);
    root->path = g_steal_pointer(&alias);
    return true;
}

SpoolRoot *spool_root_new(const OpenJob *job, GError **error) {
    SpoolRoot *root = g_new0(SpoolRoot, 1);
    g_mutex_init(&root->lock);
    root->scratch = job->scratch;
    const char *usual = is_roomy_and_executable(TMPFS) ? TMPFS : job->scratch;
    root->parent = g_canonicalize_filename(*job->spool_parent ? job->spool_parent : usual, NULL);
    g_mkdir_with_parents(job->scratch, 0700);
    root->path = make_secret_path(root, root->parent, FOLDER_LINK, error);
    bool plain = root->path && !strpbrk(root->path, " :%$") && strlen(root->path) < PATH_LIMIT;
    if (root->path && make_folder(root->path, 0711, error) &&
        (plain || take_plain_alias(root, error)))
        return root;
    spool_root_free(root);
    return NULL;
}

void spool_root_remove_abandoned(const char *scratch) {
    static const char *const links[] = {ALIAS_LINK, FOLDER_LINK};
    for (size_t i = 0; i < G_N_ELEMENTS(links); i++) {
        g_autofree char *link = g_build_filename(scratch, links[i], NULL);
        g_autofree char *folder = g_file_read_link(link, NULL);
        if (folder)
            remove_tree(folder);
        unlink(link);
    }
}

void spool_root_free(SpoolRoot *root) {
    if (!root)
        return;
    spool_root_remove_abandoned(root->scratch);
    g_mutex_clear(&root->lock);
    g_free(root->quarantine);
    g_free(root->parent);
    g_free(root->path);
    g_free(root);
}

const char *spool_root_path(const SpoolRoot *root) {
    return root->path;
}

char *spool_root_add_spool(SpoolRoot *root, GError **error) {
    g_autofree char *path =
        g_strdup_printf("%s/%d", root->path, g_atomic_int_add(&root->spools_named, 1));
    if (!make_folder(path, 0777, error))
        return NULL;
    g_atomic_int_inc(&root->spools);
    return g_steal_pointer(&path);
}

void spool_root_remove_spool(SpoolRoot *root, const char *path) {
    remove_tree(path);
    g_atomic_int_add(&root->spools, -1);
}

bool spool_root_fail_full(const SpoolRoot *root, GError **error) {
    return fail(error, ERROR_FAILED,
                "the spool's disk, which holds %s, is full; choose another folder with --spool",
                root->parent);
}

bool spool_root_check_room(const SpoolRoot *root, uint64_t size, GError **error) {
    struct statvfs disk;
    if (statvfs(root->path, &disk) != 0 || disk.f_blocks == 0)
        return true;
    bool full = (uint64_t)disk.f_bavail * disk.f_frsize <= size || (disk.f_files && !disk.f_favail);
    return !full || spool_root_fail_full(root, error);
}

char *spool_root_set_aside(SpoolRoot *root, const char *name, Bytes content) {
    g_autoptr(GMutexLocker) locked G_GNUC_UNUSED = g_mutex_locker_new(&root->lock);
    if (root->files_set_aside == SET_ASIDE_LIMIT)
        return NULL;
    if (!root->quarantine)
        root->quarantine = g_dir_make_tmp("covfarm-quarantine-XXXXXX", NULL);
    if (!root->quarantine)
        return NULL;
    g_autofree char *path =
        g_strdup_printf("%s/%u-%s", root->quarantine, ++root->files_set_aside, name);
    bool saved = g_file_set_contents(path, (const char *)content.data, (gssize)content.size, NULL);
    return saved ? g_steal_pointer(&path) : NULL;
}

/* The whole is measured only if it could set a record, were every spool to hold as much. */
void spool_root_gauge(SpoolRoot *root, uint64_t size) {
    if (size * (uint64_t)g_atomic_int_get(&root->spools) <= spool_root_peak(root))
        return;
    uint64_t held = room_taken(root->path);
    g_autoptr(GMutexLocker) locked G_GNUC_UNUSED = g_mutex_locker_new(&root->lock);
    root->peak = MAX(root->peak, held);
}

uint64_t spool_root_peak(SpoolRoot *root) {
    g_autoptr(GMutexLocker) locked G_GNUC_UNUSED = g_mutex_locker_new(&root->lock);
    return root->peak;
}
