/* The library's footing. It runs inside other people's programs, also in signal handlers and with
 * a broken heap. It asks the kernel directly, because the program may
 * have replaced libc's wrappers with instrumented or sanitised ones. */
#pragma once

#include "worker/capture/preload/buffer.h"

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/stat.h>
#include <sys/types.h>
#include <sys/uio.h>

#define EXPORT __attribute__((visibility("default")))

/* The definition that one of ours hides. NEXT(name) needs a DECLARE_NEXT(name) in the same file,
 * which looks it up at load time, so that a signal handler never has to. */
#define DECLARE_NEXT(name)                                                                         \
    static void *next_##name;                                                                      \
    __attribute__((constructor)) static void find_next_##name(void) {                              \
        find_next(&next_##name, #name);                                                            \
    }
#define NEXT(name) ((typeof(&(name)))(next_##name ? next_##name : find_next(&next_##name, #name)))
void *find_next(void **slot, const char *name);

/* Like libc's `syscall`. Once the library is sealed, it fails with EPERM and asks nothing. */
long system_call(long number, ...);

/* The same, even if sealed: for a call that the program would make without covfarm too. */
long system_call_for_program(long number, ...);

/* Under a seccomp filter, any system call of ours could kill the program. Sealing sets memory aside
 * for buffers, and then stops all of them. It is undone if the kernel refuses the filter. */
void system_seal(void);
void system_unseal(void);
bool system_is_sealed(void);

/* A path in the spool. What does not fit is cut off. */
typedef struct {
    size_t length;
    char text[768];
} Path;

void path_add(Path *path, const char *text);
void path_add_number(Path *path, uint64_t number, unsigned base); /* 10 or 16 */

static inline void path_add_hex(Path *path, uint64_t number) {
    path_add_number(path, number, 16);
}

/* These return -1 or false and set errno. They get past the soft limits on descriptors and on file
 * size, and never raise SIGXFSZ. A file that is created can be written by any user who can name it,
 * since tests change their user. */
int system_open(const char *path, int flags);
int system_scratch_file(void);
bool system_write(int descriptor, const struct iovec *parts, int count);
bool system_resize(int descriptor, size_t size);

void system_close(int descriptor);
bool system_exists(const char *path);
bool system_touch(const char *path); /* needs no descriptor */
bool system_stat(const char *path, struct statx *status);
pid_t system_pid(void); /* if sealed, a child of vfork or of a bare clone gets its parent's */
void system_after_fork(void);
bool system_folder(char path[PATH_MAX]); /* the working folder; if sealed, the one of that time */
bool system_read_link(const char *link, char path[PATH_MAX]);
bool system_path_of(int descriptor, char path[PATH_MAX]);
void system_nap(void); /* a millisecond */

/* A number that no other call gives, in any process, whether or not process ids repeat. */
uint64_t system_unique(void);

uint64_t system_block_signals(void); /* returns the mask to restore */
void system_restore_signals(uint64_t mask);

/* The value of a variable in an environment, which may be NULL. */
const char *environment_value(char *const *environment, const char *name);
