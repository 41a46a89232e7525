/* What the tracing library and the executor agree on. Both come from one build and run on one
 * machine, so numbers are in native order. Each traced attempt has the file N/trace in its spool,
 * and each of its processes maps that file. So an entry costs no descriptor, is there even if the
 * process is killed, and stands in the order of events across all processes.
 *
 * The library is preloaded as N/../lib/PLATFORM/trace.so, which is how it knows its spool. */
#pragma once

#include <stdint.h>
#include <sys/stat.h>

#define TRACE_FILE "trace"
#define TRACE_LIBRARY_FILE "trace.so"

enum {
    TRACE_PATH_LIMIT = 1024,   /* paths are built on the program's stack, which may be small */
    TRACE_PREPARED = 16 << 10, /* so much of the file has its room on the disk from the start */
    TRACE_CAPACITY = 15 << 20,
    TRACE_SEEN_SLOTS = 1 << 17,
};

/* Unless a kind says otherwise, an entry's text is an absolute path without "." or "//". */
typedef enum {
    TRACE_UNFINISHED,

    TRACE_READ,      /* opened for reading */
    TRACE_STAT,      /* `status` is set if it was found */
    TRACE_LSTAT,     /* likewise */
    TRACE_ACCESS,    /* only whether it exists, its type and its permissions mattered */
    TRACE_READ_LINK, /* also for any other look that does not follow a link */
    TRACE_RESOLVE,   /* where it leads mattered, as for realpath or chdir */
    TRACE_LIST,
    TRACE_WALK, /* libc went through all that lies below it */
    TRACE_LOAD, /* a program or library that is in a process's memory */

    TRACE_CREATE,           /* it did not exist before */
    TRACE_CREATE_TEMPORARY, /* likewise, under a name that was chosen by chance */
    TRACE_REPLACE,          /* whatever was there did not matter */
    TRACE_REMOVE,

    /* Each launch is answered by a start or a failure with the same inode, unless the program ran
     * without the library. */
    TRACE_LAUNCH,
    TRACE_LAUNCH_FAILED,
    TRACE_START,

    TRACE_LIBRARY_FOLDER, /* the loader searches it */
    TRACE_LIBRARY_NEEDED, /* the text is a name that the loader searched for */
    TRACE_LIBRARY_WANTED, /* the text is a name or path that was given to dlopen */

    TRACE_OBSTACLE, /* the text says why the trace is not complete */
    TRACE_KINDS,
} TraceKind;

typedef enum {
    OUTCOME_UNKNOWN,
    OUTCOME_FOUND,
    OUTCOME_MISSING,
} TraceOutcome;

/* Followed by its text, a NUL, and padding to a multiple of 8. */
typedef struct {
    _Atomic uint8_t kind; /* written last */
    uint8_t outcome;
    uint8_t counted; /* the process's LLVM_PROFILE_FILE leads into the spool */
    uint8_t unused;
    uint32_t size;   /* with all that follows */
    uint64_t inode;  /* 0 if unknown */
    uint64_t status; /* see trace_status */
} TraceEntry;

typedef struct {
    _Atomic uint64_t size;       /* of the entries */
    _Atomic uint32_t overflowed; /* not 0 once an entry has found no room */
    _Atomic uint32_t has_links;  /* not 0 once the test has made a symbolic link */
    _Atomic uint32_t has_seen;   /* not 0 once `seen` has its room on the disk */
    _Atomic uint32_t owed_lists; /* processes that have called dlopen and not said what came */
} TraceHeader;

typedef struct {
    TraceHeader header;
    uint8_t entries[TRACE_CAPACITY];
    _Atomic uint64_t seen[TRACE_SEEN_SLOTS]; /* hashes of entries; a long test repeats itself */
} TraceLog;

/* A file's type, permissions and size, in one number. */
static inline uint64_t trace_status(uint32_t mode, uint64_t size) {
    return (S_ISREG(mode) ? size << 16 : 0) | (mode & 0xffff);
}
