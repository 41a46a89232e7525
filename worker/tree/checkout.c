/* In each folder, what does not belong is removed first, and what is missing is then made without
 * replacing anything. So no folder can turn into a link, even where names ignore case. */
#include "worker/tree/checkout.h"

#include "shared/base/clock.h"
#include "shared/os/descriptor.h"
#include "shared/os/files.h"

#include <fcntl.h>
#include <unistd.h>

typedef enum {
    ABSENT,
    STALE, /* a file to refill, or a folder with another mode */
    IN_ORDER,
} Condition;

typedef struct {
    const Outline *outline;
    const Refill *refill;
    GArray *files;   /* the TreePlaces to refill */
    GArray *folders; /* those whose modes are set last, the inner ones first */
} Checkout;

static bool has_target(int folder, const FolderEntry *link) {
    char target[PATH_MAX];
    ssize_t size = readlinkat(folder, link->name, target, sizeof target);
    return size == (ssize_t)strlen(link->target) && memcmp(target, link->target, (size_t)size) == 0;
}

static bool is_intact(Stamps *stamps, const FolderEntry *file, const struct stat *status) {
    ContentHash id;
    return (status->st_mode & ALLPERMS) == file->mode &&
           timespec_ns(status->st_mtim) == file->modified_ns &&
           stamps_find(stamps, file->name, status, &id) && content_hash_equal(&id, &file->id);
}

static Condition examine(const Checkout *work, int folder, const FolderEntry *entry) {
    struct stat status;
    if (fstatat(folder, entry->name, &status, AT_SYMLINK_NOFOLLOW) != 0)
        return ABSENT;
    if (entry->kind == ENTRY_FILE && S_ISREG(status.st_mode))
        return is_intact(work->refill->stamps, entry, &status) ? IN_ORDER : STALE;
    if (entry->kind == ENTRY_FOLDER && S_ISDIR(status.st_mode))
        return (status.st_mode & ACCESSPERMS) == entry->mode && (entry->mode & S_IRWXU) == S_IRWXU
                   ? IN_ORDER
                   : STALE;
    return entry->kind == ENTRY_LINK && has_target(folder, entry) ? IN_ORDER : ABSENT;
}

/* Returns the condition of each entry. */
static Condition *weed(const Checkout *work, DIR *folder, int descriptor, const char *path,
                       const GArray *entries) {
    Condition *conditions = g_new0(Condition, entries->len);
    for (const struct dirent *found; (found = readdir(folder));) {
        if (g_str_equal(found->d_name, ".") || g_str_equal(found->d_name, ".."))
            continue;
        const FolderEntry *entry = folder_find(entries, found->d_name);
        Condition condition = entry ? examine(work, descriptor, entry) : ABSENT;
        if (condition != ABSENT) {
            conditions[entry - &g_array_index(entries, FolderEntry, 0)] = condition;
            continue;
        }
        g_autofree char *stranger = g_build_filename(path, found->d_name, NULL);
        remove_tree(stranger);
    }
    return conditions;
}

static bool arrange_folder(Checkout *work, const char *below, const ContentHash *id,
                           GError **error);

static bool arrange_entry(Checkout *work, int folder, const char *parent, const FolderEntry *entry,
                          Condition condition, GError **error) {
    if (condition == IN_ORDER && entry->kind != ENTRY_FOLDER)
        return true;
    g_autofree char *below = g_build_filename(parent, entry->name, NULL);
    if (entry->kind == ENTRY_LINK)
        return symlinkat(entry->target, folder, entry->name) == 0 ||
               fail_errno(error, "cannot make the link %s/%s", work->refill->top, below);
    if (entry->kind == ENTRY_FOLDER) {
        if ((condition == ABSENT && mkdirat(folder, entry->name, S_IRWXU) != 0) ||
            (condition == STALE && fchmodat(folder, entry->name, S_IRWXU, 0) != 0))
            return fail_errno(error, "cannot make the folder %s/%s", work->refill->top, below);
        if (!arrange_folder(work, below, &entry->id, error))
            return false;
    }
    if (condition != IN_ORDER) {
        TreePlace place = {g_steal_pointer(&below), entry};
        g_array_append_val(entry->kind == ENTRY_FILE ? work->files : work->folders, place);
    }
    return true;
}

static bool arrange_folder(Checkout *work, const char *below, const ContentHash *id,
                           GError **error) {
    g_autofree char *path = g_build_filename(work->refill->top, below, NULL);
    g_autoptr(DIR) folder = opendir(path);
    int descriptor = folder ? dirfd(folder) : -1;
    if (descriptor < 0)
        return fail_errno(error, "cannot read %s", path);
    const GArray *entries = outline_entries(work->outline, id);
    g_autofree Condition *conditions = weed(work, folder, descriptor, path, entries);
    for (guint i = 0; i < entries->len; i++)
        if (!arrange_entry(work, descriptor, below, &g_array_index(entries, FolderEntry, i),
                           conditions[i], error))
            return false;
    return true;
}

static bool set_modes(const Checkout *work, GError **error) {
    for (guint i = 0; i < work->folders->len; i++) {
        const TreePlace *place = &g_array_index(work->folders, TreePlace, i);
        g_autofree char *path = g_build_filename(work->refill->top, place->path, NULL);
        if (chmod(path, place->entry->mode) != 0)
            return fail_errno(error, "cannot set the mode of %s", path);
    }
    return true;
}

static void place_clear(void *place) {
    g_free(((TreePlace *)place)->path);
}

static GArray *places_new(void) {
    GArray *places = g_array_new(FALSE, FALSE, sizeof(TreePlace));
    g_array_set_clear_func(places, place_clear);
    return places;
}

bool checkout(const Outline *outline, const ContentHash *top, const Refill *refill,
              GError **error) {
    g_autoptr(GArray) files = places_new();
    g_autoptr(GArray) folders = places_new();
    Checkout work = {outline, refill, files, folders};
    mkdir(refill->top, S_IRWXU);
    return arrange_folder(&work, "", top, error) && refill_files(refill, files, error) &&
           set_modes(&work, error);
}
