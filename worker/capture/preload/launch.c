/* libc's exec functions call one another directly, so each needs its own replacement. All of this
 * may run in a child of vfork: it uses the stack only. */
#include "worker/capture/preload/launch.h"

#include "worker/capture/preload/rescue.h"
#include "worker/capture/preload/withdraw.h"

#include <alloca.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <spawn.h>
#include <stdarg.h>
#include <sys/syscall.h>
#include <unistd.h>

DECLARE_NEXT(execve)
DECLARE_NEXT(execvpe)
DECLARE_NEXT(fexecve)
DECLARE_NEXT(posix_spawn)
DECLARE_NEXT(posix_spawnp)
DECLARE_NEXT(syscall)

/* Declared by libc only since 2.34. */
// NOLINTNEXTLINE(readability-redundant-declaration)
int execveat(int folder, const char *path, char *const arguments[], char *const environment[],
             int flags);

bool launch_note(const char *path, pid_t pid, LaunchKind kind) {
    struct statx file;
    bool blind = system_is_sealed();
    if (!blind && (!system_stat(path, &file) || !S_ISREG(file.stx_mode)))
        return false;
    char folder[PATH_MAX];
    bool has_folder = (kind != LAUNCH_INTO_SPOOL || *path != '/') && system_folder(folder);
    const Settings *settings = spool_settings();
    EntryHeader header = {
        .kind = ENTRY_LAUNCHED,
        .detail = kind,
        .pid = (uint32_t)pid,
        .key = pid == 0,
        .number = settings && !blind ? (uint64_t)file_made_ns(settings, &file) : 0,
    };
    spool_append_entries((Span){0}, header, path,
                         (Span){(const uint8_t *)folder, has_folder ? strlen(folder) : 0});
    return true;
}

static bool note_program(const char *path, pid_t pid, char *const environment[]) {
    const char *name = environment_value(environment, PROFILE_VARIABLE);
    if (!name || !*name)
        return launch_note(path, pid, LAUNCH_WITHOUT_VARIABLE);
    if (!spool_relative(name))
        return launch_note(path, pid, LAUNCH_WITH_OWN_FILE);
    return launch_note(path, pid, spool_is_out_of_reach() ? LAUNCH_CONFINED : LAUNCH_INTO_SPOOL);
}

/* `name` starts from the folder that `descriptor` has open, or is empty if that is the program. */
static void note_program_at(int descriptor, const char *name, char *const environment[]) {
    char path[PATH_MAX];
    if (descriptor == AT_FDCWD || *name == '/') {
        note_program(name, 0, environment);
    } else if (system_path_of(descriptor, path) && strlen(path) + strlen(name) + 2 <= sizeof path) {
        if (*name)
            memcpy(mempcpy(path + strlen(path), "/", 1), name, strlen(name) + 1);
        note_program(path, 0, environment);
    }
}

/* A sealed library cannot look, so it notes every place, and the collector looks. */
static bool note_program_on_path(const char *name, pid_t pid, char *const environment[]) {
    size_t name_size = 0;
    for (; name[name_size]; name_size++)
        if (name[name_size] == '/')
            return note_program(name, pid, environment);
    const char *folders = environment_value(environ, "PATH");
    for (const char *folder = folders ? folders : "/bin:/usr/bin";; folder++) {
        Path path;
        for (path.length = 0; *folder && *folder != ':'; folder++)
            path_add(&path, (char[]){*folder, '\0'});
        path_add(&path, path.length ? "/" : "./");
        path_add(&path, name);
        if (note_program(path.text, pid, environment) && !system_is_sealed())
            return true;
        if (!*folder)
            return false;
    }
}

/* An exec that returns has failed. */
static int go_on(int result) {
    rescue_was_premature();
    return result;
}

static int run_path(const char *path, char *const arguments[], char *const environment[]) {
    if (!note_program(path, 0, environment))
        return NEXT(execve)(path, arguments, FIT_TO_PASS_ON(path, environment));
    rescue(ENDING_EXEC, false);
    return go_on(NEXT(execve)(path, arguments, FIT_TO_PASS_ON(path, environment)));
}

static int run_name(const char *name, char *const arguments[], char *const environment[]) {
    note_program_on_path(name, 0, environment);
    rescue(ENDING_EXEC, false);
    return go_on(NEXT(execvpe)(name, arguments, FIT_TO_PASS_ON(name, environment)));
}

EXPORT int execve(const char *path, char *const arguments[], char *const environment[]) {
    return run_path(path, arguments, environment);
}

EXPORT int execv(const char *path, char *const arguments[]) {
    return run_path(path, arguments, environ);
}

EXPORT int execvpe(const char *name, char *const arguments[], char *const environment[]) {
    return run_name(name, arguments, environment);
}

EXPORT int execvp(const char *name, char *const arguments[]) {
    return run_name(name, arguments, environ);
}

EXPORT int fexecve(int descriptor, char *const arguments[], char *const environment[]) {
    note_program_at(descriptor, "", environment);
    rescue(ENDING_EXEC, false);
    return go_on(NEXT(fexecve)(descriptor, arguments, FIT_TO_PASS_ON("", environment)));
}

EXPORT int execveat(int folder, const char *path, char *const arguments[],
                    char *const environment[], int flags) {
    note_program_at(folder, path, environment);
    rescue(ENDING_EXEC, false);
    return go_on((int)NEXT(syscall)(SYS_execveat, folder, path, arguments,
                                    FIT_TO_PASS_ON(path, environment), flags));
}

static int run_list(typeof(&run_path) run, const char *path, const char *first, va_list rest,
                    bool has_environment) {
    va_list counting;
    va_copy(counting, rest);
    size_t count = 1;
    for (const char *argument = first; argument; argument = va_arg(counting, const char *))
        count++;
    va_end(counting);
    char **arguments = (char **)alloca(count * sizeof(char *));
    for (size_t i = 0; i < count; i++)
        arguments[i] = i == 0 ? (char *)first : va_arg(rest, char *);
    return run(path, arguments, has_environment ? va_arg(rest, char **) : environ);
}

EXPORT int execl(const char *path, const char *first, ...) {
    va_list rest;
    va_start(rest, first);
    int result = run_list(run_path, path, first, rest, false);
    va_end(rest);
    return result;
}

EXPORT int execle(const char *path, const char *first, ...) {
    va_list rest;
    va_start(rest, first);
    int result = run_list(run_path, path, first, rest, true);
    va_end(rest);
    return result;
}

EXPORT int execlp(const char *name, const char *first, ...) {
    va_list rest;
    va_start(rest, first);
    int result = run_list(run_name, name, first, rest, false);
    va_end(rest);
    return result;
}

EXPORT int posix_spawn(pid_t *pid, const char *path, const posix_spawn_file_actions_t *actions,
                       const posix_spawnattr_t *attributes, char *const arguments[],
                       char *const environment[]) {
    pid_t child;
    pid = pid ? pid : &child;
    int result = NEXT(posix_spawn)(pid, path, actions, attributes, arguments,
                                   FIT_TO_PASS_ON(path, environment));
    int saved = errno;
    if (result == 0)
        note_program(path, *pid, environment);
    errno = saved;
    return result;
}

EXPORT int posix_spawnp(pid_t *pid, const char *name, const posix_spawn_file_actions_t *actions,
                        const posix_spawnattr_t *attributes, char *const arguments[],
                        char *const environment[]) {
    pid_t child;
    pid = pid ? pid : &child;
    int result = NEXT(posix_spawnp)(pid, name, actions, attributes, arguments,
                                    FIT_TO_PASS_ON(name, environment));
    int saved = errno;
    if (result == 0)
        note_program_on_path(name, *pid, environment);
    errno = saved;
    return result;
}
