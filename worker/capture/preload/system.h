/* The library's footing. It runs inside other people's programs, also in signal handlers and with
 * a broken heap, so memory comes from mmap. It asks the kernel directly, because the program may
 * have replaced libc's wrappers with instrumented or sanitised ones. */
#pragma once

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

typedef struct {
    const uint8_t *data;
    size_t size;
} Span;

/* Starts as all zeros. Once it could not grow, `failed` stays set. */
typedef struct {
    uint8_t *data;
    size_t size;
    size_t capacity;
    bool failed;
} Buffer;

/* Room for `size` more bytes, zero unless written before; NULL on failure. */
uint8_t *buffer_room(Buffer *buffer, size_t size);
void buffer_append(Buffer *buffer, const void *data, size_t size);
void buffer_append_uleb(Buffer *buffer, uint64_t number);
void buffer_release(Buffer *buffer);

static inline Span buffer_span(const Buffer *buffer) {
    return (Span){buffer->data, buffer->size};
}

enum {
    ULEB_LIMIT = 10
};

static inline uint8_t *put_uleb(uint8_t *out, uint64_t number) {
    for (; number >= 0x80; number >>= 7)
        *out++ = (uint8_t)(number | 0x80);
    *out++ = (uint8_t)number;
    return out;
}

static inline uint64_t load_u64(const uint8_t *bytes) {
    uint64_t number;
    __builtin_memcpy(&number, bytes, sizeof number);
    return number;
}

static inline uint32_t load_u32(const uint8_t *bytes) {
    uint32_t number;
    __builtin_memcpy(&number, bytes, sizeof number);
    return number;
}

static inline size_t round_up_8(size_t size) {
    return (size + 7) & ~(size_t)7;
}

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

void system_close(int descriptor);
bool system_exists(const char *path);
bool system_touch(const char *path); /* needs no descriptor */
bool system_stat(const char *path, struct statx *status);
pid_t system_pid(void);
void system_nap(void); /* a millisecond */

/* A number that no other call gives, in any process, whether or not process ids repeat. */
uint64_t system_unique(void);

uint64_t system_block_signals(void); /* returns the mask to restore */
void system_restore_signals(uint64_t mask);

/* The value of a variable in an environment, which may be NULL. */
const char *environment_value(char *const *environment, const char *name);
