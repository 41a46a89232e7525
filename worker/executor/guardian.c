#include "worker/executor/guardian.h"

#include "shared/os/files.h"
#include "shared/os/process_tree.h"
#include "worker/capture/collector.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

static pid_t guardian;

/* Reaps orphans and passes on requests to stop. Returns the executor's wait status. */
static int await_executor(pid_t executor, const sigset_t *signals) {
    for (;;) {
        int signal = sigwaitinfo(signals, NULL);
        if (signal > 0 && signal != SIGCHLD)
            kill(executor, SIGTERM);
        int status;
        for (pid_t ended; (ended = waitpid(-1, &status, WNOHANG)) > 0;)
            if (ended == executor)
                return status;
    }
}

static bool reap_finds_living_children(void) {
    pid_t ended;
    do
        ended = waitpid(-1, NULL, WNOHANG);
    while (ended > 0);
    return ended == 0;
}

G_NORETURN static void guard(pid_t executor, const sigset_t *signals, const char *scratch) {
    int status = await_executor(executor, signals);
    if (reap_finds_living_children()) {
        process_tree_kill(getpid(), 0);
        reap_finds_living_children();
    }
    collector_remove_abandoned(scratch);
    remove_tree(scratch);
    _exit(WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
}

int guardian_start(const char *scratch, GError **error) {
    sigset_t stops;
    sigemptyset(&stops);
    sigaddset(&stops, SIGTERM);
    sigaddset(&stops, SIGINT);
    sigaddset(&stops, SIGHUP);
    sigset_t signals = stops;
    sigaddset(&signals, SIGCHLD);
    signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_SETMASK, &signals, NULL);
    prctl(PR_SET_CHILD_SUBREAPER, 1);

    guardian = getpid();
    pid_t executor = fork();
    if (executor > 0)
        guard(executor, &signals, scratch);
    int stop = executor == 0 ? signalfd(-1, &stops, SFD_CLOEXEC) : -1;
    if (stop < 0) {
        fail_errno(error, "cannot start the executor");
        return -1;
    }
    setpgid(0, 0); /* a signal to the guardian's group must not kill both */
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    if (getppid() != guardian)
        kill(getpid(), SIGTERM);
    return stop;
}

void guardian_kill_orphans(void) {
    if (getppid() == guardian)
        process_tree_kill(guardian, getpid());
}
