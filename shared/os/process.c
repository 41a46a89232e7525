#include "shared/os/process.h"

#include "shared/os/process_tree.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    PAUSE_US = 2000,
};

static struct rlimit former_file_limit;

void process_raise_file_limit(void) {
    getrlimit(RLIMIT_NOFILE, &former_file_limit);
    setrlimit(RLIMIT_NOFILE,
              &(struct rlimit){former_file_limit.rlim_max, former_file_limit.rlim_max});
}

static void plan_descriptors(posix_spawn_file_actions_t *actions, const Launch *launch) {
    posix_spawn_file_actions_addopen(actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_adddup2(actions, launch->output, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(actions, launch->output, STDERR_FILENO);
    if (launch->socket >= 0)
        posix_spawn_file_actions_adddup2(actions, launch->socket, PROCESS_SOCKET);
    int next = PROCESS_SOCKET + (launch->socket >= 0);
    for (int i = 0; i < launch->lent_count; i++)
        posix_spawn_file_actions_adddup2(actions, launch->lent[i], next++);
    posix_spawn_file_actions_addclosefrom_np(actions, next);
}

static void plan_signals(posix_spawnattr_t *attributes) {
    sigset_t signals;
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(attributes, &signals);
    /* sigfillset leaves out libc's own signals, which the child would then ignore. */
    memset(&signals, 0xff, sizeof signals);
    posix_spawnattr_setsigdefault(attributes, &signals);
    posix_spawnattr_setflags(attributes,
                             POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
}

static pid_t spawn(const char *path, const Launch *launch) {
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    plan_descriptors(&actions, launch);
    if (launch->directory)
        posix_spawn_file_actions_addchdir_np(&actions, launch->directory);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    plan_signals(&attributes);

    pid_t child;
    int cause = posix_spawn(&child, path, &actions, &attributes, (char *const *)launch->argv,
                            (char *const *)launch->env);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    if (cause == 0 && former_file_limit.rlim_max)
        prlimit(child, RLIMIT_NOFILE, &former_file_limit, NULL);
    errno = cause;
    return cause == 0 ? child : -1;
}

pid_t process_start(const Launch *launch) {
    return spawn(launch->argv[0], launch);
}

/* `launch` has the words before the arguments, and what is lent. */
static pid_t start_covfarm(const char *path, Launch launch, const char *const *arguments,
                           int *socket, GError **error) {
    int sockets[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) != 0) {
        fail_errno(error, "cannot start 'covfarm %s'", arguments[0]);
        return -1;
    }
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_addv(builder, (const char **)launch.argv);
    g_strv_builder_addv(builder, (const char **)arguments);
    g_auto(GStrv) argv = g_strv_builder_end(builder);
    launch.argv = (const char *const *)argv;
    launch.env = (const char *const *)environ;
    launch.output = STDERR_FILENO;
    launch.socket = sockets[1];
    pid_t child = spawn(path, &launch);
    if (child < 0) {
        fail_errno(error, "cannot start 'covfarm %s'", arguments[0]);
        close(sockets[0]);
    }
    close(sockets[1]);
    *socket = child < 0 ? -1 : sockets[0];
    return child;
}

pid_t process_start_self(const char *const *arguments, int *socket, GError **error) {
    Launch launch = {.argv = (const char *[]){program_invocation_name, NULL}};
    return start_covfarm(OWN_PROGRAM, launch, arguments, socket, error);
}

pid_t process_start_wrapped(const Wrapper *wrapper, const char *const *arguments, int *socket,
                            GError **error) {
    int program = open(OWN_PROGRAM, O_PATH | O_CLOEXEC);
    const int lent[] = {fcntl(program, F_DUPFD_CLOEXEC, PROCESS_SOCKET + 3),
                        fcntl(wrapper->held, F_DUPFD_CLOEXEC, PROCESS_SOCKET + 3)};
    Launch launch = {.argv = wrapper->argv, .lent = lent, .lent_count = G_N_ELEMENTS(lent)};
    pid_t child = start_covfarm(wrapper->argv[0], launch, arguments, socket, error);
    close(lent[1]);
    close(lent[0]);
    close(program);
    return child;
}

void process_restore_name(void) {
    prctl(PR_SET_NAME, program_invocation_short_name);
}

int process_finish(pid_t child, int patience_ms) {
    g_assert(child > 1); /* kill() reads 0 and -1 as whole groups of processes */
    int status = 0;
    for (int waited_us = 0; waited_us < patience_ms * 1000; waited_us += PAUSE_US) {
        if (waitpid(child, &status, WNOHANG) != 0)
            return status;
        g_usleep(PAUSE_US);
    }
    kill(child, SIGSTOP);
    process_tree_kill(child, 0);
    kill(child, SIGKILL);
    waitpid(child, &status, 0);
    return status;
}
