#include "worker/executor/command_runner.h"

#include "shared/os/process.h"
#include "worker/executor/channel.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

bool command_runner_start(void *context, int socket, int output, GError **error) {
    const char *argv[] = {OWN_PROGRAM, "executor", COMMAND_RUNNER_ARGUMENT, NULL};
    Launch launch = {.argv = argv, .env = context, .output = output, .socket = socket};
    return process_start(&launch) > 0 || fail_errno(error, "cannot start a process to run tests");
}

static void send_number(const char *label, int number) {
    g_autofree char *text = g_strdup_printf("%d", number);
    const char *words[] = {label, text, NULL};
    channel_send_words(PROCESS_SOCKET, label ? words : &words[1]);
}

static pid_t start_test(GStrv request) {
    size_t count = g_ascii_strtoull(request[1], NULL, 10);
    g_autofree const char **words = g_new0(const char *, count + 2);
    words[0] = "/bin/sh";
    for (size_t i = 0; i < count; i++)
        words[1 + i] = request[2 + i];
    fcntl(STDOUT_FILENO, F_SETFL, 0); /* the last test may have left it non-blocking */
    Launch launch = {.argv = &words[1],
                     .env = (const char *const *)&request[2 + count],
                     .directory = request[0],
                     .output = STDOUT_FILENO,
                     .socket = -1};
    pid_t test = process_start(&launch);
    if (test > 0 || errno != ENOEXEC)
        return test;
    launch.argv = words; /* as execvp does for a script without a #! line */
    return process_start(&launch);
}

static void serve(GStrv request) {
    pid_t test = start_test(request);
    if (test < 0)
        send_number("errno", errno);
    int status;
    for (pid_t ended; (ended = wait(&status)) > 0;)
        if (ended == test)
            send_number("status", status);
    channel_send_words(PROCESS_SOCKET, (const char *[]){NULL});
}

void command_runner_main(void) {
    prctl(PR_SET_NAME, "covfarm-runner");
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    signal(SIGUSR1, SIG_IGN);
    send_number(NULL, getpid());
    for (GStrv request; (request = channel_receive_words(PROCESS_SOCKET)); g_strfreev(request))
        serve(request);
}
