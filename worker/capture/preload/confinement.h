/* A program may cut itself off from the spool, with Landlock or with new mounts or a new root, or
 * may forbid itself system calls, with seccomp. Just before it does, the library publishes each
 * module's template and maps a mailbox. Counts can then be delivered without a system call. */
#pragma once

#include <stdbool.h>

/* Call before the process may lose its way to the spool. Keeps errno, as do the others. */
void confinement_prepare(void);

/* Call around the installing of a seccomp filter. The second takes what the first returned. */
bool confinement_before_seccomp(void);
void confinement_after_seccomp(bool is_first, bool installed);
