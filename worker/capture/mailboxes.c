#include "worker/capture/mailboxes.h"

#include "shared/base/error.h"
#include "shared/base/reader.h"
#include "worker/capture/file_users.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

enum {
    PAGE_SIZE_LIMIT = 64 * 1024
};

static GBytes *read_entries(const SpoolReader *reader, int descriptor, GError **error) {
    uint8_t head[sizeof(Mailbox)] = {0};
    if (pread(descriptor, head, sizeof head, 0) < 0) {
        fail_errno(error, "cannot read a mailbox in %s", reader->folder);
        return NULL;
    }
    Reader fields = reader_of((Bytes){head, sizeof head});
    uint64_t stated = reader_u64(&fields);
    size_t size = MIN(stated, MAILBOX_CAPACITY);
    if (reader_u64(&fields))
        tally_report(reader->tally,
                     problem_new(PROBLEM_UNWRITTEN_PROFILE,
                                 "a process that was cut off from the spool had, with its forked "
                                 "children, more than the limit of %d MiB of counts",
                                 MAILBOX_CAPACITY >> 20));
    /* On a full disk, a process that writes into its mailbox is killed. */
    if (size == 0 || !spool_root_check_room(reader->root, PAGE_SIZE_LIMIT, error))
        return NULL;
    g_autofree uint8_t *entries = g_malloc0(size);
    if (pread(descriptor, entries, size, sizeof head) < 0) {
        fail_errno(error, "cannot read a mailbox in %s", reader->folder);
        return NULL;
    }
    return g_bytes_new_take(g_steal_pointer(&entries), size);
}

GBytes *mailbox_take(const SpoolReader *reader, const char *name, bool over) {
    g_autofree char *path = g_build_filename(reader->folder, name, NULL);
    g_autoptr(GError) error = NULL;
    GBytes *entries = NULL;
    int descriptor = open(path, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
    if (descriptor < 0) {
        if (over)
            profile_fail(&error, PROFILE_UNSUPPORTED, "it cannot be read: %s", g_strerror(errno));
    } else {
        if (over || other_users_of(descriptor) == USERS_NONE) {
            entries = read_entries(reader, descriptor, &error);
            unlink(path);
        }
        close(descriptor);
    }
    if (error)
        tally_report_error(reader->tally, path, error);
    return entries;
}
