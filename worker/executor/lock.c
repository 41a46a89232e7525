#include "worker/executor/lock.h"

#include "shared/base/hash.h"
#include "shared/os/descriptor.h"
#include "worker/executor/runner.h"

#include <errno.h>
#include <fcntl.h>

enum {
    POLL_MS = 10
};

const char *machine_lock_file(void) {
    static _Thread_local char path[40];
    g_snprintf(path, sizeof path, "/tmp/.covfarm-locks-%u", getuid()); /* TMPDIR differs by job */
    return path;
}

/* Each holder's place is one byte of the lock file, found by hashing, so the file stays empty. */
static bool take_a_place(int file, const Lock *lock) {
    ContentHash hash = content_hash(bytes_of_text(lock->name));
    uint64_t first;
    memcpy(&first, hash.bytes, sizeof first);
    for (unsigned place = 0; place < lock->holders; place++) {
        struct flock range = {.l_type = lock->shared ? F_RDLCK : F_WRLCK,
                              .l_start = (off_t)((first >> 2) + place),
                              .l_len = 1};
        if (fcntl(file, F_OFD_SETLK, &range) == 0)
            return true;
    }
    return false;
}

static bool await_a_place(int file, const Lock *lock, int cancel, GError **error) {
    while (!take_a_place(file, lock)) {
        if (errno != EAGAIN && errno != EACCES)
            return fail_errno(error, "cannot lock %s", lock->file);
        if (!pause_unless_cancelled(cancel, POLL_MS, error))
            return false;
    }
    if (lock->passing)
        fcntl(file, F_OFD_SETLK, &(struct flock){.l_type = F_UNLCK});
    return true;
}

int lock_take(const Lock *lock, int cancel, GError **error) {
    g_auto(Descriptor) file = open(lock->file, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666);
    if (file < 0) {
        fail_errno(error, "cannot open the lock file %s", lock->file);
        return -1;
    }
    return await_a_place(file, lock, cancel, error) ? g_steal_fd(&file) : -1;
}
