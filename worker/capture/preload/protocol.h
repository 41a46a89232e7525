/* What the capture library and the collector agree on. Both come from one build and run on one
 * machine, so numbers are in native order. A job's spools share a root:
 *
 *     settings               a Settings, then the globs
 *     lib/PLATFORM/capture.so
 *     lib/PLATFORM/trace.so  with N/trace, only if inputs are traced: see trace/format.h
 *     templates/KEY          a module's records and names; emptied once the collector has them
 *     templates/KEY.flat     says that the module has no value sites
 *     N/journal              the entries that the processes of one attempt appended
 *     N/mailbox.SERIAL       a Mailbox: the entries of a confined process and of its children
 *     N/stand-in             stays empty: what the runtime of such a process opens and locks
 *     N/lost.ERRNO.PID.LOAD.NAME
 *                            an empty file: this process could not append an entry
 *     N/audit.SERIAL         --audit: the raw profile that an entry's counts were taken from
 *     N/template.SERIAL      a template that is being written
 *     N/PID-....profraw      what the runtime wrote where the library was not loaded
 *
 * The library is preloaded as N/../lib/PLATFORM/capture.so, which is how it knows its spool. */
#pragma once

#include <fnmatch.h>
#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <sys/stat.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#define PROFILE_VARIABLE "LLVM_PROFILE_FILE"
#define PROFILE_PATTERN "%p-%m.profraw"
#define SETTINGS_FILE "settings"
#define LIBRARY_FOLDER "lib"
#define LIBRARY_FILE "capture.so"
#define TEMPLATE_FOLDER "templates"
#define JOURNAL_FILE "journal"
#define MAILBOX_PREFIX "mailbox."
#define STAND_IN_FILE "stand-in"
#define LOST_PREFIX "lost."
#define DRAFT_PREFIX "template."
#define AUDIT_PREFIX "audit."

enum {
    SPOOL_PATH_LIMIT = 512,
    FILE_CLOCKS_LIMIT = 8,
    GLOBS_LIMIT = 60 * 1024,
    /* A template starts with the sizes, as u64, of its header, binary ids, records, names, vtables
     * and vtable names. Those follow without padding. */
    TEMPLATE_PARTS = 6,
    MAILBOX_CAPACITY = 64 << 20,
};

typedef struct Settings {
    int64_t began_ns; /* by this machine's clock; a file made after this was built by a test */
    /* A file server stamps its files by its own clock. Unused places are all zeros. */
    struct {
        uint64_t device;
        int64_t ahead_ns;
    } file_clocks[FILE_CLOCKS_LIMIT];
    bool counts_built; /* what the tests build counts too */
    bool rescue_exits;
    bool rescue_signals;
    bool audit;
    bool late_counts;
    /* Each glob is a sign, + for --module or - for --exclude-module, then the pattern and a NUL.
     * An empty one ends the list. */
    char globs[GLOBS_LIMIT];
} Settings;

typedef enum {
    MODULE_COUNTS,
    MODULE_BUILT_BY_TEST,
    MODULE_EXCLUDED,
    MODULE_NOT_CHOSEN,
    MODULE_HAS_OWN_FILE,
    MODULE_ELIGIBILITIES,
} Eligibility;

typedef enum {
    /* A module was loaded, or inherited through fork. detail: an Obstacle. It is sent again when
     * that changes. key: the load that it was forked from, or 0. */
    ENTRY_STARTED,
    /* detail: an Eligibility. */
    ENTRY_LEFT_OUT,
    /* detail: a CountsKind. number: the serial of the audit file, or 0. body: the encoded counts.
     */
    ENTRY_COUNTS,
    /* Counts of this load that a rescue must not repeat, because a relative has them too.
     * key: the load whose counts follow, and hold these unless the program has reset them. */
    ENTRY_SHARED_COUNTS,
    /* It ends without counts. detail: an Ending. */
    ENTRY_ENDED,
    /* A program is about to run. detail: a LaunchKind. number: when its file was made, or 0
     * if the process could not look. key: 1 if it replaces the process that speaks. body: the
     * working folder. */
    ENTRY_LAUNCHED,
    /* The runtime wrote what the library cannot read. number: the raw version. */
    ENTRY_REFUSED,
    /* Its counts could not be written. number: the errno. */
    ENTRY_LOST,
    /* detail: a LateStep. body, once scanned: encoded counts, of the counters that were first set
     * after the final counts. */
    ENTRY_LATE_COUNTS,
    ENTRY_KINDS,
} EntryKind;

/* What keeps a process from being rescued. */
typedef enum {
    OBSTACLE_NONE,
    OBSTACLE_SANITIZER, /* the thread or memory sanitizer: no rescue at all */
    OBSTACLE_SECCOMP,   /* none at a signal, and none of a module with value sites */
    OBSTACLES,
} Obstacle;

typedef enum {
    COUNTS_FINAL,
    /* The program had the runtime write them, and goes on. A rescue must not repeat them. */
    COUNTS_REQUESTED,
    /* Rescued from a process that may yet go on, or has relatives by fork: later counts of the same
     * load replace them, and shared counts are taken off. */
    COUNTS_PROVISIONAL,
    COUNTS_KINDS,
} CountsKind;

typedef enum {
    LATE_AWAITED,
    LATE_SCANNED,
    LATE_STEPS,
} LateStep;

typedef enum {
    ENDING_UNKNOWN, /* as an entry: it goes on after all */
    ENDING_EXIT,
    ENDING_EXEC,
    ENDING_SANITIZER_REPORT,
    ENDING_UNSEEN_FORK, /* nobody knows which of its counts are its parent's */
    ENDING_DECLINED,    /* the runtime would not write, and has printed why */
    ENDING_HARMLESS,    /* there was nothing to count */
    ENDINGS,
} Ending;

typedef enum {
    LAUNCH_INTO_SPOOL,
    LAUNCH_WITHOUT_VARIABLE,
    LAUNCH_WITH_OWN_FILE,
    LAUNCH_CONFINED, /* into the spool, but from a sandbox that may not let it write there */
    LAUNCH_KINDS,
} LaunchKind;

#define ENTRY_MAGIC UINT64_C(0x01e9d7726166f6c0)

/* Followed by the module's path, without a NUL, and the body. */
typedef struct {
    uint64_t magic;
    uint64_t checksum;
    uint64_t load; /* names one loading of one module in one process */
    uint64_t key;  /* names the module's template */
    uint64_t number;
    uint64_t moment; /* of counts: how many forks and requested writes the process had made */
    uint32_t body_size;
    uint32_t path_size;
    uint32_t pid;
    uint16_t kind;
    uint16_t detail;
} EntryHeader;

/* The start of a file that processes map, and add entries to without a system call. */
typedef struct {
    _Atomic uint64_t size;       /* of the entries that follow, some of which may be unfinished */
    _Atomic uint64_t overflowed; /* not 0 once an entry has found no room */
} Mailbox;

static inline uint64_t entry_checksum(EntryHeader header, const void *path, const void *body) {
    header.checksum = 0;
    uint64_t sum = XXH64(&header, sizeof header, 0);
    return XXH64(body, header.body_size, XXH64(path, header.path_size, sum));
}

static inline int64_t timestamp_ns(struct statx_timestamp time) {
    return (int64_t)(((uint64_t)time.tv_sec * 1000000000) + time.tv_nsec);
}

static inline uint64_t file_device(const struct statx *file) {
    return (uint64_t)file->stx_dev_major << 32 | file->stx_dev_minor;
}

/* How far the clock that stamps a file is ahead of this machine's. */
static inline int64_t file_clock_ahead_ns(const Settings *settings, const struct statx *file) {
    for (size_t i = 0; i < FILE_CLOCKS_LIMIT; i++)
        if (settings->file_clocks[i].device == file_device(file))
            return settings->file_clocks[i].ahead_ns;
    return 0;
}

/* When a file got its content, by this machine's clock. A new link or mode does not make it new,
 * and neither does a modification time in the future; a copy that keeps the old time is new. */
static inline int64_t file_made_ns(const Settings *settings, const struct statx *file) {
    int64_t changed = timestamp_ns(file->stx_ctime);
    int64_t modified = timestamp_ns(file->stx_mtime);
    int64_t born = file->stx_mask & STATX_BTIME ? timestamp_ns(file->stx_btime) : changed;
    int64_t written = born > modified ? born : modified;
    int64_t made = written < changed ? written : changed;
    return made - file_clock_ahead_ns(settings, file);
}

/* A glob without a slash is matched against the file's name, any other against its whole path. */
static inline Eligibility module_eligibility(const Settings *settings, const char *path,
                                             int64_t made_ns) {
    const char *slash = strrchr(path, '/');
    const char *name = slash ? slash + 1 : path;
    bool choosing = false;
    bool chosen = false;
    bool excluded = false;
    for (const char *glob = settings->globs; *glob; glob += strlen(glob) + 1) {
        bool matches = fnmatch(glob + 1, strchr(glob, '/') ? path : name, 0) == 0;
        choosing |= *glob == '+';
        chosen |= *glob == '+' && matches;
        excluded |= *glob == '-' && matches;
    }
    if (made_ns > settings->began_ns && !chosen && !settings->counts_built)
        return MODULE_BUILT_BY_TEST;
    if (excluded)
        return MODULE_EXCLUDED;
    return choosing && !chosen ? MODULE_NOT_CHOSEN : MODULE_COUNTS;
}
