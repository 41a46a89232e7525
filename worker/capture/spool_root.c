#include "worker/capture/spool_root.h"

#include "shared/base/error.h"
#include "shared/os/files.h"
#include "shared/os/walk.h"

#include <stdlib.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define TMPFS "/dev/shm"

/* Links in the scratch folder to what the depot has made elsewhere. */
#define FOLDER_LINK "depot"
#define ALIAS_LINK "depot-alias"

enum {
    TMPFS_ROOM = 1 << 30, /* a container's is 64 MB, less than one raw profile of llc */
    SET_ASIDE_LIMIT = 8,
    PATH_LIMIT = SPOOL_PATH_LIMIT / 2,
};

struct Depot {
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
static char *make_secret_path(const Depot *depot, const char *parent, const char *link_name,
                              GError **error) {
    g_autofree char *folder = g_build_filename(parent, "covfarm-XXXXXX", NULL);
    g_autofree char *link = g_build_filename(depot->scratch, link_name, NULL);
    if (!g_mkdtemp(folder) || symlink(folder, link) != 0 || chmod(folder, 0711) != 0) {
        fail_errno(error, "cannot make a spool in %s", parent);
        return NULL;
    }
    g_autofree char *secret = g_uuid_string_random();
    return g_build_filename(folder, secret, NULL);
}

static bool take_plain_alias(Depot *depot, GError **error) {
    g_autofree char *alias = make_secret_path(depot, "/tmp", ALIAS_LINK, error);
    if (!alias)
        return false;
    if (symlink(depot->path, alias) != 0)
        return fail_errno(error, "cannot make the link %s", alias);
    g_free(depot->path);
    depot->path = g_steal_pointer(&alias);
    return true;
}

Depot *depot_new(const OpenJob *job, GError **error) {
    Depot *depot = g_new0(Depot, 1);
    g_mutex_init(&depot->lock);
    depot->scratch = job->scratch;
    const char *usual = is_roomy_and_executable(TMPFS) ? TMPFS : job->scratch;
    depot->parent = g_canonicalize_filename(*job->spool_parent ? job->spool_parent : usual, NULL);
    g_mkdir_with_parents(job->scratch, 0700);
    depot->path = make_secret_path(depot, depot->parent, FOLDER_LINK, error);
    bool plain = depot->path && !strpbrk(depot->path, " :%$") && strlen(depot->path) < PATH_LIMIT;
    if (depot->path && make_folder(depot->path, 0711, error) &&
        (plain || take_plain_alias(depot, error)))
        return depot;
    depot_free(depot);
    return NULL;
}

void depot_remove_abandoned(const char *scratch) {
    static const char *const links[] = {ALIAS_LINK, FOLDER_LINK};
    for (size_t i = 0; i < G_N_ELEMENTS(links); i++) {
        g_autofree char *link = g_build_filename(scratch, links[i], NULL);
        g_autofree char *folder = g_file_read_link(link, NULL);
        if (folder)
            remove_tree(folder);
        unlink(link);
    }
}

void depot_free(Depot *depot) {
    if (!depot)
        return;
    depot_remove_abandoned(depot->scratch);
    g_mutex_clear(&depot->lock);
    g_free(depot->quarantine);
    g_free(depot->parent);
    g_free(depot->path);
    g_free(depot);
}

const char *depot_path(const Depot *depot) {
    return depot->path;
}

char *depot_add_spool(Depot *depot, GError **error) {
    g_autofree char *path =
        g_strdup_printf("%s/%d", depot->path, g_atomic_int_add(&depot->spools_named, 1));
    if (!make_folder(path, 0777, error))
        return NULL;
    g_atomic_int_inc(&depot->spools);
    return g_steal_pointer(&path);
}

void depot_remove_spool(Depot *depot, const char *path) {
    remove_tree(path);
    g_atomic_int_add(&depot->spools, -1);
}

bool depot_fail_full(const Depot *depot, GError **error) {
    return fail(error, EXIT_INCOMPLETE,
                "the spool's disk, which holds %s, is full; choose another folder with --spool",
                depot->parent);
}

bool depot_check_room(const Depot *depot, uint64_t size, GError **error) {
    struct statvfs disk;
    if (statvfs(depot->path, &disk) != 0 || disk.f_blocks == 0)
        return true;
    bool full = (uint64_t)disk.f_bavail * disk.f_frsize <= size || (disk.f_files && !disk.f_favail);
    return !full || depot_fail_full(depot, error);
}

char *depot_set_aside(Depot *depot, const char *name, Bytes content) {
    g_autoptr(GMutexLocker) locked G_GNUC_UNUSED = g_mutex_locker_new(&depot->lock);
    if (depot->files_set_aside == SET_ASIDE_LIMIT)
        return NULL;
    if (!depot->quarantine)
        depot->quarantine = g_dir_make_tmp("covfarm-quarantine-XXXXXX", NULL);
    if (!depot->quarantine)
        return NULL;
    g_autofree char *path =
        g_strdup_printf("%s/%u-%s", depot->quarantine, ++depot->files_set_aside, name);
    bool saved = g_file_set_contents(path, (const char *)content.data, (gssize)content.size, NULL);
    return saved ? g_steal_pointer(&path) : NULL;
}

/* The whole is measured only if it could set a record, were every spool to hold as much. */
void depot_gauge(Depot *depot, uint64_t size) {
    if (size * (uint64_t)g_atomic_int_get(&depot->spools) <= depot_peak(depot))
        return;
    uint64_t held = room_taken(depot->path);
    g_autoptr(GMutexLocker) locked G_GNUC_UNUSED = g_mutex_locker_new(&depot->lock);
    depot->peak = MAX(depot->peak, held);
}

uint64_t depot_peak(Depot *depot) {
    g_autoptr(GMutexLocker) locked G_GNUC_UNUSED = g_mutex_locker_new(&depot->lock);
    return depot->peak;
}
