/* The three processes of `covfarm exec`:
 *
 * - The relay is the one that the user started. It only passes signals on. It may be process 1 of a
 *   container, or have children from before, such as a `tee`, so it cannot be the server.
 * - The server starts the command, which inherits the user's terminal, process group, descriptors,
 *   limits and signal settings. It is a subreaper, so all that the command starts stays below it.
 * - The job's process does what `covfarm run` does, in a session out of the terminal's reach.
 *
 * The job's executor (suites/foreground.c) connects to the server once. They speak in lists of
 * words:
 *
 *     executor   the command's environment
 *     server     "started", the process id, the program's path; unless it could not be started
 *     server     the answer of a command runner (command_runner.h), then the names of the processes
 *                that outstayed the command, then "interrupted" or nothing
 *
 * If the executor hangs up early, nothing collects the counts any more, so the command is ended. */
#pragma once

#include "shared/base/error.h"

#include <signal.h>

typedef enum {
    ROLE_RELAY,
    ROLE_SERVER,
    ROLE_JOB,
} ForegroundRole;

typedef struct {
    ForegroundRole role;
    int server_status; /* in the relay: a wait status */
    int listener;
    char *address; /* for the job's SuiteSpec */
    pid_t relay;
    pid_t job;
    sigset_t first_mask;
    bool *interrupted; /* shared with the job's process */
} Foreground;

/* Forks, so call it before any thread exists. It returns in all three processes, but in the relay
 * only when the server has ended. In the job's process, standard output leads to standard error,
 * and there is no input. Each process gets SIGTERM if its parent dies. */
bool foreground_start(Foreground *foreground, GError **error);

/* In the server: runs the command when the executor asks for it. A stop signal goes to the command
 * while that runs, and otherwise to the job. Returns the wait status of the job's process. */
int foreground_serve(Foreground *foreground, const char *program, char **argv,
                     const char *directory);

void foreground_clear(Foreground *foreground);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Foreground, foreground_clear)

/* The executor's end. Returns a socket, or -1 if the command has had its turn. */
int foreground_connect(const char *address);
