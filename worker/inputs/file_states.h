/* What a path is like now, in the respects that a test depended on. An LLVM test has about 40 paths
 * and shares most of them with every other test, so each look costs one stat, and a file is read
 * only when its stamp is new. Thread-safe. */
#pragma once

#include "worker/capture/settings.h"

/* The stored encoding has these bits. All but ASPECT_LINK follow a symbolic link. */
typedef enum {
    ASPECT_TYPE = 1 << 0,    /* with its permissions; the aspects that follow links include this */
    ASPECT_LINK = 1 << 1,    /* its own type, and a link's target */
    ASPECT_PLACE = 1 << 2,   /* the path with its links resolved */
    ASPECT_SIZE = 1 << 3,    /* for a small file, its content */
    ASPECT_CONTENT = 1 << 4, /* of a regular file */
    ASPECT_LISTING = 1 << 5, /* the names and types in a folder */
    ASPECT_LIBRARY = 1 << 6, /* alone: it is no path but a name, to look up in the loader's cache */
    /* Modifies ASPECT_LISTING: without Automake's logs, which come and go while tests run. */
    ASPECT_NO_LOGS = 1 << 7,
    ASPECTS_ALL = (1 << 8) - 1,
} Aspects;

static inline bool is_automake_log(const char *path) {
    return g_str_has_suffix(path, ".log") || g_str_has_suffix(path, ".trs");
}

typedef struct {
    bool exists;
    struct statx status;
} Sighting;

typedef struct {
    bool is_missing; /* in every aspect; the digest is then 0 */
    uint64_t digest;
    bool is_new;     /* what the digest covers has been written since the job began */
    Sighting link;   /* with ASPECT_LINK */
    Sighting target; /* with any other aspect */
} FileState;

typedef struct FileStates FileStates;

FileStates *file_states_new(const Settings *settings); /* borrows settings */
void file_states_free(FileStates *states);

FileState file_states_look(FileStates *states, const char *path, Aspects aspects);
