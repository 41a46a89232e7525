/* The functions that start a program. The capture library stands before this one, and turns execl
 * and the like into execve or execvpe. A launch that passes unseen is noticed when the program
 * starts, and makes the test unfit. */
#include "worker/capture/trace/libraries.h"
#include "worker/capture/trace/wrap.h"

#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#define SHELL "/bin/sh"

typedef char *const Words[];

static bool is_runnable(int folder, const char *path) {
    int saved = errno;
    struct stat status;
    bool runnable = system_call(SYS_newfstatat, folder, path, &status, AT_EMPTY_PATH) == 0 &&
                    S_ISREG(status.st_mode) && status.st_mode & (S_IXUSR | S_IXGRP | S_IXOTH);
    errno = saved;
    return runnable;
}

/* Returns the program's inode, or 0 if there is none to run. */
static uint64_t note_launch(int folder, const char *path) {
    if (!log_current())
        return 0;
    bool runnable = is_runnable(folder, path);
    uint64_t inode = note_unseen(runnable ? TRACE_LAUNCH : TRACE_ACCESS, folder, path).inode;
    return runnable ? inode : 0;
}

/* Searches as libc is about to. */
static uint64_t note_launch_by_name(const char *name) {
    if (!log_current() || !name)
        return 0;
    if (holds(name, '/'))
        return note_launch(AT_FDCWD, name);
    const char *folders = environment_value(environ, "PATH");
    for (const char *folder = folders ? folders : "/bin:/usr/bin";; folder++) {
        size_t length = length_before(folder, ':');
        Text path;
        text_set(&path, length ? "" : ".");
        text_add_part(&path, folder, length);
        text_add(&path, "/");
        text_add(&path, name);
        uint64_t inode = note_launch(AT_FDCWD, path.bytes);
        folder += length;
        if (inode || !*folder)
            return inode;
    }
}

/* ENOENT means that the program's interpreter is missing, and nobody knows its name here. */
static void note_outcome(uint64_t inode, int cause) {
    if (inode && cause == ENOENT)
        log_obstacle("a process started a program whose interpreter was missing");
    if (inode && cause)
        log_append((Event){.kind = TRACE_LAUNCH_FAILED, .inode = inode}, "");
}

#define EXEC(name, arguments, launch)                                                              \
    {                                                                                              \
        libraries_settle();                                                                        \
        uint64_t inode = launch;                                                                   \
        CALL_THEN(name, arguments, note_outcome(inode, errno))                                     \
    }

#define SPAWN(name, launch)                                                                        \
    {                                                                                              \
        uint64_t inode = launch;                                                                   \
        CALL_THEN(name, (pid, path, actions, attributes, words, environment),                      \
                  note_outcome(inode, result))                                                     \
    }

/* The file is opened in the child, where a relative path may start from another folder. */
static _Atomic bool spawns_elsewhere;
static _Atomic bool spawns_with_relative_file;

static void check_spawn_folder(void) {
    if (spawns_elsewhere && spawns_with_relative_file)
        log_obstacle("a process gave posix_spawn both a folder and a relative path");
}

static void note_spawn_file(const char *path, int flags) {
    spawns_with_relative_file |= *path != '/';
    check_spawn_folder();
    flags = note_before_open(AT_FDCWD, path, flags);
    if (flags & O_CREAT)
        note_change(flags & O_EXCL ? TRACE_CREATE : TRACE_REPLACE, AT_FDCWD, path, true);
    else
        note_unseen(TRACE_READ, AT_FDCWD, path);
}

static void note_spawn_folder(const char *path) {
    spawns_elsewhere = true;
    check_spawn_folder();
    note_place(path);
}

#ifdef __x86_64__
#define SPAWN_VERSION "GLIBC_2.15"
#else
#define SPAWN_VERSION NULL
#endif

// clang-format off
STAND_IN(int, execve, (const char *path, Words words, Words environment))
    EXEC(execve, (path, words, environment), note_launch(AT_FDCWD, path))
STAND_IN(int, execvpe, (const char *name, Words words, Words environment))
    EXEC(execvpe, (name, words, environment), note_launch_by_name(name))
STAND_IN(int, fexecve, (int program, Words words, Words environment))
    EXEC(fexecve, (program, words, environment), note_launch(program, ""))

STAND_IN_VERSION(int, posix_spawn, (pid_t *pid, const char *path, const void *actions,
                                    const void *attributes, Words words, Words environment),
                 SPAWN_VERSION)
    SPAWN(posix_spawn, note_launch(AT_FDCWD, path))
STAND_IN_VERSION(int, posix_spawnp, (pid_t *pid, const char *path, const void *actions,
                                     const void *attributes, Words words, Words environment),
                 SPAWN_VERSION)
    SPAWN(posix_spawnp, note_launch_by_name(path))
STAND_IN(int, posix_spawn_file_actions_addopen,
         (void *actions, int descriptor, const char *path, int flags, mode_t mode))
    NOTE_THEN(posix_spawn_file_actions_addopen, (actions, descriptor, path, flags, mode),
              note_spawn_file(path, flags))
STAND_IN(int, posix_spawn_file_actions_addchdir_np, (void *actions, const char *path))
    NOTE_THEN(posix_spawn_file_actions_addchdir_np, (actions, path), note_spawn_folder(path))
STAND_IN(int, posix_spawn_file_actions_addfchdir_np, (void *actions, int folder))
    NOTE_THEN(posix_spawn_file_actions_addfchdir_np, (actions, folder), note_spawn_folder(NULL))

STAND_IN(int, system, (const char *command))
    NOTE_THEN(system, (command), note_launch(AT_FDCWD, SHELL))
STAND_IN(FILE *, popen, (const char *command, const char *mode))
    NOTE_THEN(popen, (command, mode), note_launch(AT_FDCWD, SHELL))
// clang-format on

EXPORT int execv(const char *path, Words words) {
    return traced_execve(path, words, environ);
}

EXPORT int execvp(const char *name, Words words) {
    return traced_execvpe(name, words, environ);
}
