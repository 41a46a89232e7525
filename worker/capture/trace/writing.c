/* The functions that make, alter or remove a path, other than by opening it. */
#include "worker/capture/trace/writing.h"

#include "worker/capture/trace/wrap.h"

#include <stdio.h>

/* The new name gives all that the old one held, so that counts as read. */
static void note_second_name(TraceKind kind, int old_folder, const char *old, int folder,
                             const char *path, bool succeeded) {
    if (!succeeded && errno == EFAULT)
        return;
    note_look(TRACE_READ, old_folder, old, succeeded);
    note_change(kind, folder, path, succeeded);
}

void note_rename(int old_folder, const char *old, int folder, const char *path, unsigned flags,
                 bool succeeded) {
    if (flags & RENAME_EXCHANGE)
        note_look(TRACE_READ, folder, path, succeeded);
    note_second_name(flags & RENAME_NOREPLACE ? TRACE_CREATE : TRACE_REPLACE, old_folder, old,
                     folder, path, succeeded);
    note_change(TRACE_REMOVE, old_folder, old, succeeded);
}

/* It is said beforehand, because another process may follow the link at once. */
static void note_coming_link(void) {
    TraceLog *log = log_current();
    if (log)
        log->header.has_links = true;
}

#define CHANGE(name, arguments, kind, folder)                                                      \
    CALL_THEN(name, arguments, note_change(kind, folder, path, result >= 0))

/* As for a file that is opened to be altered. */
#define ALTER(name, arguments, folder)                                                             \
    CALL_THEN(name, arguments, note_look(TRACE_READ, folder, path, result == 0))

// clang-format off
STAND_IN(int, creat, (const char *path, mode_t mode))
    CHANGE(creat, (path, mode), TRACE_REPLACE, AT_FDCWD)
STAND_IN(int, mkdir, (const char *path, mode_t mode))
    CHANGE(mkdir, (path, mode), TRACE_CREATE, AT_FDCWD)
STAND_IN(int, mkdirat, (int folder, const char *path, mode_t mode))
    CHANGE(mkdirat, (folder, path, mode), TRACE_CREATE, folder)
STAND_IN(int, mkfifo, (const char *path, mode_t mode))
    CHANGE(mkfifo, (path, mode), TRACE_CREATE, AT_FDCWD)
STAND_IN(int, mkfifoat, (int folder, const char *path, mode_t mode))
    CHANGE(mkfifoat, (folder, path, mode), TRACE_CREATE, folder)
ALIAS(creat64, creat)

STAND_IN(int, symlink, (const char *target, const char *path)) {
    note_coming_link();
    CHANGE(symlink, (target, path), TRACE_CREATE, AT_FDCWD)
}
STAND_IN(int, symlinkat, (const char *target, int folder, const char *path)) {
    note_coming_link();
    CHANGE(symlinkat, (target, folder, path), TRACE_CREATE, folder)
}

STAND_IN(int, mkstemp, (char *path))
    CHANGE(mkstemp, (path), TRACE_CREATE_TEMPORARY, AT_FDCWD)
STAND_IN(int, mkostemp, (char *path, int flags))
    CHANGE(mkostemp, (path, flags), TRACE_CREATE_TEMPORARY, AT_FDCWD)
STAND_IN(int, mkstemps, (char *path, int suffix))
    CHANGE(mkstemps, (path, suffix), TRACE_CREATE_TEMPORARY, AT_FDCWD)
STAND_IN(int, mkostemps, (char *path, int suffix, int flags))
    CHANGE(mkostemps, (path, suffix, flags), TRACE_CREATE_TEMPORARY, AT_FDCWD)
STAND_IN(char *, mkdtemp, (char *path))
    CALL_THEN(mkdtemp, (path), note_change(TRACE_CREATE_TEMPORARY, AT_FDCWD, path, result != NULL))
ALIAS(mkstemp64, mkstemp)
ALIAS(mkostemp64, mkostemp)
ALIAS(mkstemps64, mkstemps)
ALIAS(mkostemps64, mkostemps)

STAND_IN(int, unlink, (const char *path))
    CHANGE(unlink, (path), TRACE_REMOVE, AT_FDCWD)
STAND_IN(int, unlinkat, (int folder, const char *path, int flags))
    CHANGE(unlinkat, (folder, path, flags), TRACE_REMOVE, folder)
STAND_IN(int, rmdir, (const char *path))
    CHANGE(rmdir, (path), TRACE_REMOVE, AT_FDCWD)
STAND_IN(int, remove, (const char *path))
    CHANGE(remove, (path), TRACE_REMOVE, AT_FDCWD)

STAND_IN(int, rename, (const char *old, const char *path))
    CALL_THEN(rename, (old, path), note_rename(AT_FDCWD, old, AT_FDCWD, path, 0, result == 0))
STAND_IN(int, renameat, (int from, const char *old, int folder, const char *path))
    CALL_THEN(renameat, (from, old, folder, path),
              note_rename(from, old, folder, path, 0, result == 0))
STAND_IN(int, renameat2,
         (int from, const char *old, int folder, const char *path, unsigned flags))
    CALL_THEN(renameat2, (from, old, folder, path, flags),
              note_rename(from, old, folder, path, flags, result == 0))
STAND_IN(int, link, (const char *old, const char *path))
    CALL_THEN(link, (old, path),
              note_second_name(TRACE_CREATE, AT_FDCWD, old, AT_FDCWD, path, result == 0))
STAND_IN(int, linkat,
         (int from, const char *old, int folder, const char *path, int flags))
    CALL_THEN(linkat, (from, old, folder, path, flags),
              note_second_name(TRACE_CREATE, from, old, folder, path, result == 0))

STAND_IN(int, truncate, (const char *path, off_t size))
    ALTER(truncate, (path, size), AT_FDCWD)
STAND_IN(int, chmod, (const char *path, mode_t mode))
    ALTER(chmod, (path, mode), AT_FDCWD)
STAND_IN(int, fchmodat, (int folder, const char *path, mode_t mode, int flags))
    ALTER(fchmodat, (folder, path, mode, flags), folder)
STAND_IN(int, chown, (const char *path, uid_t user, gid_t group))
    ALTER(chown, (path, user, group), AT_FDCWD)
STAND_IN(int, fchownat,
         (int folder, const char *path, uid_t user, gid_t group, int flags))
    ALTER(fchownat, (folder, path, user, group, flags), folder)
STAND_IN(int, utime, (const char *path, const void *times))
    ALTER(utime, (path, times), AT_FDCWD)
STAND_IN(int, utimes, (const char *path, const void *times))
    ALTER(utimes, (path, times), AT_FDCWD)
STAND_IN(int, utimensat, (int folder, const char *path, const void *times, int flags))
    ALTER(utimensat, (folder, path, times, flags), folder)
ALIAS(truncate64, truncate)
// clang-format on
