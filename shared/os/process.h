/* Starting processes, and waiting for them. */
#pragma once

#include "shared/base/error.h"

#include <sys/types.h>

/* This path leads to the running binary even after an upgrade has replaced the file. */
#define OWN_PROGRAM "/proc/self/exe"

enum {
    PROCESS_SOCKET = 3
};

typedef struct {
    const char *const *argv; /* argv[0] is a path */
    const char *const *env;
    const char *directory; /* NULL means ours */
    int output;            /* becomes standard output and standard error */
    int socket;            /* becomes PROCESS_SOCKET; -1 for none */
    const int *lent;       /* become the descriptors after that; each must be above all of those */
    int lent_count;
} Launch;

/* Starts a process in a session of its own, with default signals, no input and no other
 * descriptors. Returns -1 and sets errno if it cannot. */
pid_t process_start(const Launch *launch);

/* Starts another covfarm likewise, which writes to our standard error. `socket` is our end of its
 * PROCESS_SOCKET. Returns -1 on failure. */
pid_t process_start_self(const char *const *arguments, int *socket, GError **error);

/* A program that starts covfarm in its turn, where covfarm's own path may be hidden. */
typedef struct {
    const char *const *argv; /* ends with a path that leads to WRAPPED_PROGRAM */
    int held;                /* a descriptor that stays open for as long as that covfarm runs */
} Wrapper;

#define WRAPPED_PROGRAM "/proc/self/fd/4"

pid_t process_start_wrapped(const Wrapper *wrapper, const char *const *arguments, int *socket,
                            GError **error);

/* For a process that was started in these ways, which `top` would otherwise call "exe". */
void process_restore_name(void);

/* Lets this process open as many files as it may. Those it starts keep the former limit. */
void process_raise_file_limit(void);

/* Waits a while for a child to end by itself, then kills its tree, and returns its status. */
int process_finish(pid_t child, int patience_ms);
