/* The process that runs the command of `covfarm exec`. It is the one that the user started, so the
 * command inherits its terminal, process group, descriptors, limits and signal settings. The job
 * runs in a child of it, in a session of its own, out of the terminal's reach.
 *
 * The job's executor (suites/foreground.c) connects once, and they speak in lists of words:
 *
 *     executor     the command's environment
 *     foreground   "started", the process id, the program's path; unless it could not be started
 *     foreground   the answer of a command runner (command_runner.h), then the names of the
 *                  processes that outstayed the command, then "interrupted" or nothing
 *
 * If the executor hangs up early, nothing collects the counts any more, so the command is ended. */
#pragma once

#include "shared/base/error.h"

#include <signal.h>

typedef struct {
    int listener;
    char *address; /* for the job's SuiteSpec */
    pid_t job;
    sigset_t first_mask;
    bool *interrupted; /* shared with the job's process */
} Foreground;

/* Forks, so call it before any thread exists. In the new process `job` is 0, standard output leads
 * to standard error, and there is no input. That process gets SIGTERM if this one dies. */
bool foreground_start(Foreground *foreground, GError **error);

/* Runs the command when the executor asks for it. A stop signal goes to the command while that
 * runs, and otherwise to the job. Returns the wait status of the job's process. */
int foreground_serve(Foreground *foreground, const char *program, char **argv,
                     const char *directory);

void foreground_clear(Foreground *foreground);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Foreground, foreground_clear)

/* The executor's end. Returns a socket, or -1 if the command has had its turn. */
int foreground_connect(const char *address);
