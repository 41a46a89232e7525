/* A test may enter a sandbox from which the spool cannot be seen. The loader would complain of the
 * missing library in every program started there, so it is taken out of their LD_PRELOAD. So it is
 * under a seccomp filter, which those programs inherit unknown to the library, and for the guest
 * of an emulator. Safe in a child of vfork. */
#pragma once

#include <alloca.h>
#include <stddef.h>

/* The room that withdraw_from needs; 0 if the environment can stay as it is. */
size_t withdrawal_size(const char *program, char *const environment[]);
char *const *withdraw_from(char *const environment[], void *room);

/* For `system` and `popen`, which start programs out of our sight. It edits the text in place. */
void withdraw_from_own_environment(void);

/* The environment to start a program with. It lasts until the calling function returns. */
#define FIT_TO_PASS_ON(program, environment)                                                       \
    ({                                                                                             \
        size_t room_size = withdrawal_size(program, environment);                                  \
        room_size ? withdraw_from(environment, alloca(room_size)) : (environment);                 \
    })
