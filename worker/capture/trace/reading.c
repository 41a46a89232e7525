/* The functions that open, examine or list a path. libc's functions call one another directly, so
 * each needs its own stand-in. On a 64-bit system NAME64 is the same function as NAME. */
#include "worker/capture/trace/wrap.h"

#include <dirent.h>
#include <glob.h>
#include <stdio.h>

#ifdef __x86_64__
#define OLDEST "GLIBC_2.2.5"
#define SINCE(version) version
#else
#define OLDEST "GLIBC_2.17"
#define SINCE(version) OLDEST
#endif

/* ---- Opening ---- */

/* A mode that the caller left out is passed on as whatever its register held, and is not used. */
#define OPEN(name, folder, arguments)                                                              \
    {                                                                                              \
        int meant = note_before_open(folder, path, flags);                                         \
        CALL_THEN(name, arguments, note_open(folder, path, meant, result))                         \
    }

/* libc's fileno may be behind the capture library, so the field is read. */
#define OPEN_STREAM(name, arguments)                                                               \
    {                                                                                              \
        int meant = note_before_open(AT_FDCWD, path, flags_of_mode(mode));                         \
        CALL_THEN(name, arguments,                                                                 \
                  note_open(AT_FDCWD, path, meant, result ? result->_fileno : -1))                 \
    }

static int flags_of_mode(const char *mode) {
    if (*mode != 'w' && *mode != 'a')
        return O_RDONLY;
    bool is_exclusive = length_before(mode, 'x') < length_before(mode, ',');
    return O_CREAT | (*mode == 'w' ? O_TRUNC : 0) | (is_exclusive ? O_EXCL : 0);
}

// clang-format off
STAND_IN(int, open, (const char *path, int flags, mode_t mode))
    OPEN(open, AT_FDCWD, (path, flags, mode))
STAND_IN(int, open64, (const char *path, int flags, mode_t mode))
    OPEN(open64, AT_FDCWD, (path, flags, mode))
STAND_IN(int, openat, (int folder, const char *path, int flags, mode_t mode))
    OPEN(openat, folder, (folder, path, flags, mode))
STAND_IN(int, __open_2, (const char *path, int flags))
    OPEN(__open_2, AT_FDCWD, (path, flags))
STAND_IN(int, __openat_2, (int folder, const char *path, int flags))
    OPEN(__openat_2, folder, (folder, path, flags))
STAND_IN(FILE *, fopen, (const char *path, const char *mode))
    OPEN_STREAM(fopen, (path, mode))
STAND_IN(FILE *, fopen64, (const char *path, const char *mode))
    OPEN_STREAM(fopen64, (path, mode))
STAND_IN(FILE *, freopen, (const char *path, const char *mode, FILE *file))
    OPEN_STREAM(freopen, (path, mode, file))
STAND_IN(FILE *, setmntent, (const char *path, const char *mode))
    OPEN_STREAM(setmntent, (path, mode))
ALIAS(openat64, openat)
ALIAS(__open64_2, __open_2)
ALIAS(__openat64_2, __openat_2)
ALIAS(freopen64, freopen)

/* ---- Examining ---- */

#define STAT(name, arguments, folder, flags) \
    CALL_THEN(name, arguments, note_stat(folder, path, flags, result == 0, status))
#define LOOK(name, arguments, kind, folder, succeeded) \
    CALL_THEN(name, arguments, note_look(kind, folder, path, succeeded))

#if __GLIBC_PREREQ(2, 33)
STAND_IN(int, stat, (const char *path, struct stat *status))
    STAT(stat, (path, status), AT_FDCWD, 0)
STAND_IN(int, lstat, (const char *path, struct stat *status))
    STAT(lstat, (path, status), AT_FDCWD, AT_SYMLINK_NOFOLLOW)
STAND_IN(int, fstatat, (int folder, const char *path, struct stat *status, int flags))
    STAT(fstatat, (folder, path, status, flags), folder, flags)
ALIAS(stat64, stat)
ALIAS(lstat64, lstat)
ALIAS(fstatat64, fstatat)
#endif

/* What those are called in a program that was built with an earlier libc. */
STAND_IN_VERSION(int, __xstat, (int form, const char *path, struct stat *status), OLDEST)
    STAT(__xstat, (form, path, status), AT_FDCWD, 0)
STAND_IN_VERSION(int, __lxstat, (int form, const char *path, struct stat *status), OLDEST)
    STAT(__lxstat, (form, path, status), AT_FDCWD, AT_SYMLINK_NOFOLLOW)
STAND_IN_VERSION(int, __fxstatat,
                 (int form, int folder, const char *path, struct stat *status, int flags),
                 SINCE("GLIBC_2.4"))
    STAT(__fxstatat, (form, folder, path, status, flags), folder, flags)
ALIAS(__xstat64, __xstat)
ALIAS(__lxstat64, __lxstat)
ALIAS(__fxstatat64, __fxstatat)

STAND_IN(int, statx, (int folder, const char *path, int flags, unsigned mask, void *status))
    CALL_THEN(statx, (folder, path, flags, mask, status),
              note_statx(folder, path, flags, result == 0))

STAND_IN(int, access, (const char *path, int mode))
    LOOK(access, (path, mode), TRACE_ACCESS, AT_FDCWD, result == 0)
STAND_IN(int, faccessat, (int folder, const char *path, int mode, int flags))
    LOOK(faccessat, (folder, path, mode, flags),
         flags & AT_SYMLINK_NOFOLLOW ? TRACE_LSTAT : TRACE_ACCESS, folder, result == 0)
STAND_IN(int, euidaccess, (const char *path, int mode))
    LOOK(euidaccess, (path, mode), TRACE_ACCESS, AT_FDCWD, result == 0)
STAND_IN(int, statfs, (const char *path, void *disk))
    LOOK(statfs, (path, disk), TRACE_ACCESS, AT_FDCWD, result == 0)
STAND_IN(int, statvfs, (const char *path, void *disk))
    LOOK(statvfs, (path, disk), TRACE_ACCESS, AT_FDCWD, result == 0)
ALIAS(eaccess, euidaccess)
ALIAS(statfs64, statfs)
ALIAS(statvfs64, statvfs)

STAND_IN(ssize_t, readlink, (const char *path, char *target, size_t size))
    LOOK(readlink, (path, target, size), TRACE_READ_LINK, AT_FDCWD, result >= 0)
STAND_IN(ssize_t, readlinkat, (int folder, const char *path, char *target, size_t size))
    LOOK(readlinkat, (folder, path, target, size), TRACE_READ_LINK, folder, result >= 0)
STAND_IN(ssize_t, __readlink_chk,
         (const char *path, char *target, size_t size, size_t room))
    LOOK(__readlink_chk, (path, target, size, room), TRACE_READ_LINK, AT_FDCWD, result >= 0)
STAND_IN(ssize_t, __readlinkat_chk,
         (int folder, const char *path, char *target, size_t size, size_t room))
    LOOK(__readlinkat_chk, (folder, path, target, size, room), TRACE_READ_LINK, folder, result >= 0)

/* The result may overwrite the path, so the note comes first. */
STAND_IN_VERSION(char *, realpath, (const char *path, char *resolved), SINCE("GLIBC_2.3"))
    NOTE_THEN(realpath, (path, resolved), note_place(path))
STAND_IN(char *, __realpath_chk, (const char *path, char *resolved, size_t room))
    NOTE_THEN(__realpath_chk, (path, resolved, room), note_place(path))
STAND_IN(char *, canonicalize_file_name, (const char *path))
    NOTE_THEN(canonicalize_file_name, (path), note_place(path))
STAND_IN(int, chdir, (const char *path))
    NOTE_THEN(chdir, (path), note_place(path))

/* ---- Listing ---- */

STAND_IN(DIR *, opendir, (const char *path))
    LOOK(opendir, (path), TRACE_LIST, AT_FDCWD, result != NULL)
STAND_IN(DIR *, fdopendir, (int folder))
    CALL_THEN(fdopendir, (folder), note_listing(folder, result != NULL))
STAND_IN(ssize_t, getdents64, (int folder, void *entries, size_t size))
    CALL_THEN(getdents64, (folder, entries, size), note_listing(folder, result > 0))
STAND_IN(int, scandir, (const char *path, void *names, void *filter, void *order))
    LOOK(scandir, (path, names, filter, order), TRACE_LIST, AT_FDCWD, result >= 0)
STAND_IN(int, scandirat,
         (int folder, const char *path, void *names, void *filter, void *order))
    LOOK(scandirat, (folder, path, names, filter, order), TRACE_LIST, folder, result >= 0)
ALIAS(scandir64, scandir)
ALIAS(scandirat64, scandirat)

static void note_walk(const char *path) {
    const TraceLog *log = log_current();
    if (log && log->header.has_links)
        log_obstacle("a process walked through folders with nftw or fts, and made links");
    note_unseen(TRACE_WALK, AT_FDCWD, path);
}

STAND_IN(int, ftw, (const char *path, void *visit, int depth))
    NOTE_THEN(ftw, (path, visit, depth), note_walk(path))
STAND_IN_VERSION(int, nftw, (const char *path, void *visit, int depth, int flags),
                 SINCE("GLIBC_2.3.3"))
    NOTE_THEN(nftw, (path, visit, depth, flags), note_walk(path))
STAND_IN(void *, fts_open, (char *const *paths, int options, void *order))
    NOTE_THEN(fts_open, (paths, options, order),
              for (char *const *path = paths; *path; path++) note_walk(*path))
ALIAS(ftw64, ftw)
ALIAS(nftw64, nftw)
ALIAS(fts64_open, fts_open)
// clang-format on

static void *glob_open(const char *path) {
    return traced_opendir(path);
}

static struct dirent *glob_read(void *folder) {
    return readdir(folder);
}

static void glob_close(void *folder) {
    closedir(folder);
}

/* glob can be told which functions to use, and those are ours. */
STAND_IN_VERSION(int, glob, (const char *pattern, int flags, void *on_error, glob_t *found),
                 "GLIBC_2.27") {
    if (!found || flags & GLOB_ALTDIRFUNC)
        return REAL(glob)(pattern, flags, on_error, found);
    found->gl_opendir = glob_open;
    found->gl_readdir = glob_read;
    found->gl_closedir = glob_close;
    found->gl_stat = stat;
    found->gl_lstat = lstat;
    int result = REAL(glob)(pattern, flags | GLOB_ALTDIRFUNC, on_error, found);
    found->gl_flags &= ~GLOB_ALTDIRFUNC;
    return result;
}
ALIAS(glob64, glob)
