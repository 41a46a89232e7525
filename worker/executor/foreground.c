#include "worker/executor/foreground.h"

#include "shared/base/clock.h"
#include "shared/os/process_tree.h"
#include "worker/executor/channel.h"
#include "worker/executor/watch.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    LINGER_STEP_MS = 20
};

typedef struct {
    Foreground *foreground;
    int signals;
    pid_t command; /* 0 unless it is running */
    int command_status;
    bool heard_stop;
    bool job_is_over;
    int job_status;
} Serving;

/* An abstract name needs no folder, and vanishes with the process. */
static socklen_t abstract_address(const char *name, struct sockaddr_un *address) {
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    g_strlcpy(address->sun_path + 1, name, sizeof address->sun_path - 1);
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + strlen(address->sun_path + 1));
}

int foreground_connect(const char *address) {
    struct sockaddr_un name;
    socklen_t size = abstract_address(address, &name);
    int connection = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (connection < 0 || connect(connection, (struct sockaddr *)&name, size) == 0)
        return connection;
    close(connection);
    return -1;
}

/* Those that the user's shell has not told us to ignore, as nohup does. */
static sigset_t heeded_signals(void) {
    static const int stops[] = {SIGINT, SIGQUIT, SIGTERM, SIGHUP};
    sigset_t heeded;
    sigemptyset(&heeded);
    sigaddset(&heeded, SIGCHLD);
    for (size_t i = 0; i < G_N_ELEMENTS(stops); i++) {
        struct sigaction action;
        if (sigaction(stops[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            sigaddset(&heeded, stops[i]);
    }
    return heeded;
}

/* The terminal signals the whole process group, so the command has such a signal already. It is
 * otherwise with a hang-up, which may go to the session's leader alone. */
static bool must_pass_on(int signal, int code) {
    return code != SI_KERNEL || signal == SIGHUP;
}

static int relay_signals(pid_t server, const sigset_t *heeded) {
    for (;;) {
        siginfo_t heard;
        int signal = sigwaitinfo(heeded, &heard);
        if (signal > 0 && signal != SIGCHLD && must_pass_on(signal, heard.si_code))
            kill(server, signal);
        int status;
        for (pid_t ended; (ended = waitpid(-1, &status, WNOHANG)) > 0;)
            if (ended == server)
                return status;
    }
}

static void become_job(Foreground *foreground) {
    setsid();
    close(foreground->listener);
    foreground->listener = -1;
    int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
    if (nothing >= 0) {
        dup2(nothing, STDIN_FILENO);
        close(nothing);
    }
    dup2(STDERR_FILENO, STDOUT_FILENO);
    sigprocmask(SIG_SETMASK, &foreground->first_mask, NULL);
}

bool foreground_start(Foreground *foreground, GError **error) {
    g_autofree char *unique = g_uuid_string_random();
    foreground->address = g_strconcat("covfarm-exec-", unique, NULL);
    struct sockaddr_un name;
    socklen_t size = abstract_address(foreground->address, &name);
    foreground->listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    foreground->interrupted =
        mmap(NULL, sizeof(bool), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (foreground->interrupted == MAP_FAILED || foreground->listener < 0 ||
        bind(foreground->listener, (struct sockaddr *)&name, size) != 0 ||
        listen(foreground->listener, 1) != 0)
        return fail_errno(error, "cannot make a socket for the job");
    signal(SIGCHLD, SIG_DFL); /* if it were ignored, no exit status could be had */
    sigset_t heeded = heeded_signals();
    sigprocmask(SIG_BLOCK, &heeded, &foreground->first_mask);
    foreground->relay = getpid();
    pid_t server = fork();
    if (server > 0) {
        close(foreground->listener);
        foreground->role = ROLE_RELAY;
        foreground->server_status = relay_signals(server, &heeded);
        return true;
    }
    if (server < 0 || (foreground->job = fork()) < 0)
        return fail_errno(error, "cannot start a process for the job");
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    foreground->role = foreground->job ? ROLE_SERVER : ROLE_JOB;
    if (foreground->role == ROLE_JOB)
        become_job(foreground);
    return true;
}

void foreground_clear(Foreground *foreground) {
    g_free(foreground->address);
}

/* ---- Waiting ---- */

static void reap(Serving *serving) {
    int status;
    for (pid_t ended; (ended = waitpid(-1, &status, WNOHANG)) > 0;) {
        if (ended == serving->command) {
            serving->command = 0;
            serving->command_status = status;
        } else if (ended == serving->foreground->job) {
            serving->job_is_over = true;
            serving->job_status = status;
        }
    }
}

/* A signal that is not from the relay went to the whole process group, and so to the command. */
static void hear_signal(Serving *serving) {
    struct signalfd_siginfo heard;
    if (read(serving->signals, &heard, sizeof heard) != sizeof heard)
        return;
    if (heard.ssi_signo == SIGCHLD) {
        reap(serving);
    } else if (serving->command) {
        serving->heard_stop = true;
        if ((pid_t)heard.ssi_pid == serving->foreground->relay)
            kill(serving->command, (int)heard.ssi_signo);
    } else if (!serving->job_is_over && ((pid_t)heard.ssi_pid == serving->foreground->relay ||
                                         heard.ssi_code == SI_KERNEL)) {
        kill(serving->foreground->job, SIGTERM);
    }
}

/* Returns whether `socket` is readable. It may be -1. */
static bool wait_once(Serving *serving, int socket) {
    struct pollfd events[] = {{serving->signals, POLLIN, 0}, {socket, POLLIN, 0}};
    poll(events, G_N_ELEMENTS(events), -1);
    if (events[0].revents)
        hear_signal(serving);
    return events[1].revents != 0;
}

static unsigned signal_command_tree(const Serving *serving, int signal) {
    return process_tree_signal(getpid(), serving->foreground->job, signal);
}

/* Returns whether the command's processes have all ended in that time. Stop signals wait meanwhile:
 * make and timeout pass one on, and its echo must not cancel the job that holds the counts. */
static bool await_command_tree(Serving *serving, Millis patience) {
    for (Millis end = clock_now() + patience; signal_command_tree(serving, 0) > 0;) {
        if (clock_now() >= end)
            return false;
        g_usleep(LINGER_STEP_MS * G_TIME_SPAN_MILLISECOND);
    }
    return true;
}

static void end_command_tree(Serving *serving) {
    signal_command_tree(serving, SIGTERM);
    signal_command_tree(serving, SIGCONT);
    if (!await_command_tree(serving, TERMINATE_MS))
        process_tree_kill(getpid(), serving->foreground->job);
}

/* ---- The command ---- */

/* Returns an errno. A script without a #! line goes to the shell, as with execvp. */
static int start_command(Serving *serving, const char *program, char **argv, const char *directory,
                         char **env) {
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addchdir_np(&actions, directory);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    posix_spawnattr_setsigmask(&attributes, &serving->foreground->first_mask);
    pid_t id = 0;
    int cause = posix_spawn(&id, program, &actions, &attributes, argv, env);
    if (cause == ENOEXEC) {
        g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
        g_strv_builder_add_many(builder, "/bin/sh", program, NULL);
        g_strv_builder_addv(builder, (const char **)argv + 1);
        g_auto(GStrv) words = g_strv_builder_end(builder);
        cause = posix_spawn(&id, *words, &actions, &attributes, words, env);
    }
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    serving->command = cause ? 0 : id;
    return cause;
}

static void report(int executor, const char *label, int number, const char *detail,
                   const char *flag) {
    g_autofree char *text = g_strdup_printf("%d", number);
    channel_send_words(executor, (const char *[]){label, text, detail, flag, NULL});
}

/* Throws away the stop signals that came while the command was ending. */
static void drain_signals(Serving *serving) {
    for (struct signalfd_siginfo heard; read(serving->signals, &heard, sizeof heard) > 0;)
        serving->heard_stop |= heard.ssi_signo != SIGCHLD;
    reap(serving);
}

static void follow_command(Serving *serving, int executor) {
    while (serving->command) {
        if (wait_once(serving, executor)) {
            end_command_tree(serving);
            drain_signals(serving);
            return;
        }
    }
    g_autofree char *left_running = NULL;
    if (!await_command_tree(serving, LINGER_MS)) {
        left_running = process_tree_names(getpid(), serving->foreground->job);
        end_command_tree(serving);
    }
    drain_signals(serving);
    /* A program such as a debugger may take Ctrl-C in its stride, and then succeed. */
    *serving->foreground->interrupted = serving->heard_stop && serving->command_status != 0;
    report(executor, "status", serving->command_status, left_running ? left_running : "",
           *serving->foreground->interrupted ? "interrupted" : NULL);
}

/* Anyone can connect to an abstract name, so the peer must be one of the job's processes. Returns
 * -1 if the job ends first. */
static int accept_executor(Serving *serving) {
    int listener = serving->foreground->listener;
    while (!serving->job_is_over) {
        int peer = wait_once(serving, listener) ? accept4(listener, NULL, NULL, SOCK_CLOEXEC) : -1;
        if (peer < 0)
            continue;
        struct ucred who;
        socklen_t size = sizeof who;
        if (getsockopt(peer, SOL_SOCKET, SO_PEERCRED, &who, &size) == 0 && process_is_ours(who.pid))
            return peer;
        close(peer);
    }
    return -1;
}

int foreground_serve(Foreground *foreground, const char *program, char **argv,
                     const char *directory) {
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    sigset_t heeded = heeded_signals();
    Serving serving = {.foreground = foreground,
                       .signals = signalfd(-1, &heeded, SFD_CLOEXEC | SFD_NONBLOCK)};
    int executor = accept_executor(&serving);
    close(foreground->listener);
    g_auto(GStrv) env = executor >= 0 ? channel_receive_words(executor) : NULL;
    int cause = env ? start_command(&serving, program, argv, directory, env) : 0;
    if (cause) {
        report(executor, "errno", cause, "", NULL);
    } else if (env) {
        report(executor, "started", serving.command, program, NULL);
        follow_command(&serving, executor);
    }
    while (!serving.job_is_over)
        wait_once(&serving, -1);
    if (executor >= 0)
        close(executor);
    close(serving.signals);
    return serving.job_status;
}
