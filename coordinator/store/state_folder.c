#include "coordinator/store/state_folder.h"

#include "shared/base/error.h"
#include "shared/base/log.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/vfs.h>
#include <unistd.h>

static void warn_of_network_folder(int file, const char *path) {
    struct statfs system;
    if (fstatfs(file, &system) != 0)
        return;
    unsigned type = (unsigned)system.f_type;
    if (type == NFS_SUPER_MAGIC || type == CIFS_SUPER_MAGIC || type == SMB2_SUPER_MAGIC)
        log_warning("state-on-network", "folder", path, "advice",
                    "locks and syncs on NFS or SMB cannot be relied on: move it to a local disk");
}

static bool refuse(const char *path, const char *lock_path, GError **error) {
    g_autofree char *holder = NULL;
    g_file_get_contents(lock_path, &holder, NULL, NULL);
    return fail(error, ERROR_INVALID,
                "another coordinator is using %s (%s): stop it, or choose another --state", path,
                holder && *holder ? g_strchomp(holder) : "it is just starting");
}

bool state_folder_claim(const char *path, GError **error) {
    if (g_mkdir_with_parents(path, 0700) != 0)
        return fail_errno(error, "cannot make the state folder %s", path);
    g_autofree char *lock_path = g_build_filename(path, "coordinator.lock", NULL);
    int lock = open(lock_path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (lock < 0)
        return fail_errno(error, "cannot write %s", lock_path);
    if (flock(lock, LOCK_EX | LOCK_NB) != 0) {
        if (errno == EWOULDBLOCK)
            refuse(path, lock_path, error);
        else
            fail_errno(error, "cannot lock %s", lock_path);
        close(lock);
        return false;
    }
    if (ftruncate(lock, 0) == 0)
        dprintf(lock, "process %d on %s\n", getpid(), g_get_host_name());
    warn_of_network_folder(lock, path);
    return true;
}
