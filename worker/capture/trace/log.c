#include "worker/capture/trace/log.h"

#include "worker/capture/preload/protocol.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23 /* since Linux 5.14 */
#endif

enum {
    LARGEST_PAGE = 64 << 10,
    REPEATS_KEPT_UP_TO = 128 << 10, /* most traces are shorter, and never touch the table */
    PROBES = 16,
};

static Text spool; /* with its final slash; empty if the library was not preloaded from a spool */
static TraceLog *_Atomic current;
static _Atomic bool has_looked;
static bool counted;

static TraceLog *map_log(const char *path) {
    int descriptor = system_open(path, O_RDWR);
    if (descriptor < 0)
        return NULL;
    long address = system_call(SYS_mmap, NULL, sizeof(TraceLog), PROT_READ | PROT_WRITE, MAP_SHARED,
                               descriptor, 0L);
    system_close(descriptor);
    return address == -1 ? NULL : (TraceLog *)address;
}

__attribute__((noinline)) static void find_log(void) {
    int saved = errno;
    Dl_info self;
    const char *name = dladdr(&spool, &self) ? self.dli_fname : "";
    const char *end = name;
    while (*end && !after(end, "/../" LIBRARY_FOLDER "/"))
        end++;
    if (*end) {
        text_cut(&spool, 0);
        text_add_part(&spool, name, (size_t)(end - name) + 1);
        Text path;
        text_set(&path, spool.bytes);
        text_add(&path, TRACE_FILE);
        current = map_log(path.bytes);
    }
    has_looked = true;
    errno = saved;
}

TraceLog *log_current(void) {
    if (!has_looked)
        find_log();
    return current;
}

/* For lit, which runs one test after another in one process. NULL stops the tracing. */
EXPORT bool covfarm_trace_into(const char *path);
bool covfarm_trace_into(const char *path) {
    has_looked = true;
    TraceLog *earlier = atomic_exchange(&current, path ? map_log(path) : NULL);
    if (earlier)
        system_call(SYS_munmap, earlier, sizeof(TraceLog));
    return current != NULL;
}

bool log_spool_holds(const char *path) {
    return spool.length && after(path, spool.bytes);
}

void log_judge_profile_file(const char *profile_file) {
    counted = profile_file && log_spool_holds(profile_file);
}

/* A full disk then shows here, and not as SIGBUS. An older kernel cannot tell. */
static bool make_room(TraceLog *log, const void *start, size_t size) {
    size_t offset = (size_t)((const uint8_t *)start - (const uint8_t *)log);
    if (offset + size <= TRACE_PREPARED)
        return true;
    size_t before = offset % LARGEST_PAGE;
    int saved = errno;
    bool made = system_call(SYS_madvise, (const uint8_t *)start - before, before + size,
                            MADV_POPULATE_WRITE) == 0 ||
                errno == EINVAL;
    errno = saved;
    return made;
}

static uint64_t hash_event(Event event, const char *text) {
    const uint64_t prime = 0x9e3779b97f4a7c15;
    uint64_t hash = (uint64_t)event.kind << 16 | (uint64_t)event.outcome << 8 | counted;
    hash = ((((hash * prime) ^ event.inode) * prime) ^ event.status) * prime;
    for (; *text; text++)
        hash = (hash ^ hash >> 29 ^ (uint8_t)*text) * prime;
    return hash ? hash : 1;
}

/* The slot that holds the hash, or else an empty one for it, or else NULL. */
static _Atomic uint64_t *find_slot(TraceLog *log, uint64_t hash) {
    if (!log->header.has_seen && !make_room(log, (const void *)log->seen, sizeof log->seen))
        return NULL;
    log->header.has_seen = true;
    for (uint64_t i = 0; i < PROBES; i++) {
        _Atomic uint64_t *slot = &log->seen[((hash >> 40) + i) % TRACE_SEEN_SLOTS];
        uint64_t held = *slot;
        if (held == hash || held == 0)
            return slot;
    }
    return NULL;
}

static void write_entry(TraceLog *log, Event event, const char *text) {
    size_t length = length_of(text);
    size_t size = (sizeof(TraceEntry) + length + 8) & ~(size_t)7;
    uint64_t start = atomic_fetch_add(&log->header.size, size);
    if (start + size > TRACE_CAPACITY || !make_room(log, &log->entries[start], size)) {
        log->header.overflowed = true;
        return;
    }
    TraceEntry *entry = (TraceEntry *)&log->entries[start];
    entry->outcome = (uint8_t)event.outcome;
    entry->counted = counted;
    entry->size = (uint32_t)size;
    entry->inode = event.inode;
    entry->status = event.status;
    for (size_t i = 0; i < length; i++)
        ((char *)(entry + 1))[i] = text[i];
    entry->kind = (uint8_t)event.kind;
}

void log_append(Event event, const char *text) {
    TraceLog *log = log_current();
    if (!log || log->header.overflowed)
        return;
    bool is_tallied = event.kind >= TRACE_LAUNCH && event.kind <= TRACE_START;
    if (is_tallied || log->header.size < REPEATS_KEPT_UP_TO) {
        write_entry(log, event, text);
        return;
    }
    uint64_t hash = hash_event(event, text);
    _Atomic uint64_t *slot = find_slot(log, hash);
    if (slot && *slot == hash)
        return;
    write_entry(log, event, text);
    if (slot)
        *slot = hash; /* losing a race only costs a repeat */
}

void log_obstacle(const char *reason) {
    log_append((Event){.kind = TRACE_OBSTACLE}, reason);
}

void log_give_up(const char *reason) {
    log_obstacle(reason);
    current = NULL;
}
