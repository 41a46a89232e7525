/* A tree copy is trees-FORMAT/KEY-NUMBER, and is locked by its file `size`, which says how much it
 * holds and is written at each use. TreeCopies are made and removed only under trees-FORMAT/.lock.
 */
#include "worker/tree/cache.h"

#include "shared/base/clock.h"
#include "shared/base/log.h"
#include "shared/base/order.h"
#include "shared/os/descriptor.h"
#include "shared/os/files.h"
#include "shared/os/walk.h"
#include "shared/tree/object.h"
#include "shared/tree/stamps.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>

#define SIZE_FILE "size"

typedef struct {
    const char *folder;
    uint64_t size;
    int64_t used_ns;
} Tenancy;

static char *tree_copies_folder(const TreeCache *cache) {
    return g_strdup_printf("%s/trees-%d", cache->folder, TREE_FORMAT);
}

/* Makes the folder and the file if need be. Returns -1 and sets errno if it cannot. */
static int lock_file(const char *folder, const char *name, int operation) {
    g_autofree char *path = g_build_filename(folder, name, NULL);
    if (g_mkdir_with_parents(folder, 0700) != 0)
        return -1;
    g_auto(Descriptor) file = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    return file >= 0 && flock(file, operation) == 0 ? g_steal_fd(&file) : -1;
}

static int lock_cache(const TreeCache *cache) {
    g_autofree char *tree_copies = tree_copies_folder(cache);
    return lock_file(tree_copies, ".lock", LOCK_EX);
}

static void record_size(const TreeCopy *copy, uint64_t size) {
    lseek(copy->lock, 0, SEEK_SET);
    dprintf(copy->lock, "%20" G_GUINT64_FORMAT "\n", size);
}

TreeCopy *tree_copy_take(const TreeCache *cache, const ContentHash *key, GError **error) {
    g_autofree char *tree_copies = tree_copies_folder(cache);
    g_auto(Descriptor) whole = lock_cache(cache);
    TreeCopy copy = {.cache = cache, .lock = -1};
    for (unsigned number = 0; whole >= 0; number++) {
        g_free(copy.folder);
        copy.folder = g_strdup_printf("%s/%s-%u", tree_copies, content_hash_text(key).text, number);
        copy.lock = lock_file(copy.folder, SIZE_FILE, LOCK_EX | LOCK_NB);
        if (copy.lock >= 0 || errno != EWOULDBLOCK)
            break;
    }
    if (copy.lock < 0) {
        fail_errno(error, "cannot keep shipped trees in %s (choose another folder with --cache)",
                   cache->folder);
        g_free(copy.folder);
        return NULL;
    }
    if (lseek(copy.lock, 0, SEEK_END) == 0)
        record_size(&copy, 0);
    return g_memdup2(&copy, sizeof copy);
}

static GStrv list_tree_copies(const TreeCache *cache, const char *except) {
    g_autofree char *tree_copies = tree_copies_folder(cache);
    g_autoptr(GDir) entries = g_dir_open(tree_copies, 0, NULL);
    g_autoptr(GStrvBuilder) folders = g_strv_builder_new();
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        g_autofree char *folder = g_strconcat(tree_copies, "/", name, NULL);
        if (*name != '.' && g_strcmp0(folder, except) != 0)
            g_strv_builder_add(folders, folder);
    }
    return g_strv_builder_end(folders);
}

GStrv tree_copy_neighbours(const TreeCopy *copy) {
    return list_tree_copies(copy->cache, copy->folder);
}

static Tenancy read_tenancy(const char *folder) {
    g_autofree char *path = g_build_filename(folder, SIZE_FILE, NULL);
    g_autofree char *text = NULL;
    struct stat status;
    if (stat(path, &status) != 0 || !g_file_get_contents(path, &text, NULL, NULL) || !*text)
        return (Tenancy){folder, UINT32_MAX, 0}; /* half removed, so it goes first */
    return (Tenancy){folder, g_ascii_strtoull(text, NULL, 10), timespec_ns(status.st_mtim)};
}

static int compare_use(const void *a, const void *b) {
    return ORDER(((const Tenancy *)a)->used_ns, ((const Tenancy *)b)->used_ns);
}

static void trim(const TreeCache *cache) {
    g_auto(Descriptor) whole = lock_cache(cache);
    g_auto(GStrv) folders = list_tree_copies(cache, NULL);
    g_autoptr(GArray) tenancies = g_array_new(FALSE, FALSE, sizeof(Tenancy));
    uint64_t total = 0;
    for (char **folder = folders; whole >= 0 && *folder; folder++) {
        Tenancy tenancy = read_tenancy(*folder);
        g_array_append_val(tenancies, tenancy);
        total += tenancy.size;
    }
    g_array_sort(tenancies, compare_use);
    for (guint i = 0; i < tenancies->len && total > cache->limit; i++) {
        const Tenancy *tenancy = &g_array_index(tenancies, Tenancy, i);
        g_auto(Descriptor) lock = lock_file(tenancy->folder, SIZE_FILE, LOCK_EX | LOCK_NB);
        if (lock < 0)
            continue;
        remove_tree(tenancy->folder);
        total -= tenancy->size;
        log_info("tree-evicted", "folder", tenancy->folder, "bytes", LOG_NUMBER(tenancy->size));
    }
}

bool tree_copy_make_room(const TreeCopy *copy, uint64_t size, GError **error) {
    if (size > copy->cache->limit) {
        g_autofree char *needed = g_format_size(size);
        g_autofree char *limit = g_format_size(copy->cache->limit);
        return fail(error, ERROR_INVALID,
                    "the shipped tree takes %s, and this worker's --cache-size is %s: raise that, "
                    "or ship less",
                    needed, limit);
    }
    record_size(copy, size);
    trim(copy->cache);
    return true;
}

void tree_copy_leave(TreeCopy *copy) {
    if (!copy)
        return;
    record_size(copy, room_taken(copy->folder)); /* with what the tests have added */
    close(copy->lock);
    trim(copy->cache);
    g_free(copy->folder);
    g_free(copy);
}
