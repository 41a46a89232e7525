#include "worker/capture/file_users.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>

/* A lease is refused to all but the only user of a file. */
FileUsers other_users_of(int descriptor) {
    fcntl(descriptor, F_SETSIG, SIGURG); /* if the lease is broken; SIGIO would end the process */
    if (fcntl(descriptor, F_SETLEASE, F_WRLCK) != 0)
        return errno == EAGAIN ? USERS_SOME : USERS_UNKNOWN;
    fcntl(descriptor, F_SETLEASE, F_UNLCK);
    return USERS_NONE;
}
