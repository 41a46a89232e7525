/* Finding and ending all the processes that descend from one. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* Whether `id` names one living process that descends from this one. Ask before signalling an id
 * that came from elsewhere. */
bool process_is_ours(pid_t id);

/* The functions below read all of /proc, so they are not for every test. They miss nothing only if
 * `root` is a subreaper. They leave out `root` itself, and `spared` (unless 0) with its tree. */

/* Returns how many living processes were signalled. */
unsigned process_tree_signal(pid_t root, pid_t spared, int signal);

/* Sends SIGKILL until none is left, or for a second if some are stuck in the kernel. */
void process_tree_kill(pid_t root, pid_t spared);

/* The names of the first few, as "sleep, llc"; empty if there are none. */
char *process_tree_names(pid_t root, pid_t spared);
