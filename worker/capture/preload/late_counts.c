#include "worker/capture/preload/late_counts.h"

#include "worker/capture/preload/scan.h"

#include <errno.h>
#include <link.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

typedef struct Written {
    struct Written *next;
    EntryHeader header;
    Span counters;
    AreaKind kind;
    Buffer counts;
    const void *module;
    char path[PATH_MAX];
} Written;

static Written *_Atomic all_written;

typedef struct {
    uintptr_t address;
    const void *headers;
} Search;

static int look_in_module(struct dl_phdr_info *module, size_t size, void *context) {
    (void)size;
    Search *search = context;
    for (size_t i = 0; i < module->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &module->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD &&
            search->address - module->dlpi_addr - segment->p_vaddr < segment->p_memsz)
            search->headers = module->dlpi_phdr;
    }
    return search->headers != NULL;
}

/* Tells one loaded module from another. NULL if none holds the counters. */
static const void *module_of(Span counters) {
    Search search = {(uintptr_t)counters.data, NULL};
    dl_iterate_phdr(look_in_module, &search);
    return search.headers;
}

static void announce(const Written *written) {
    EntryHeader header = written->header;
    header.detail = LATE_AWAITED;
    spool_append(header, written->path);
}

/* A child that a destructor forks runs code of its own, and owes a scan too. */
static void announce_in_child(void) {
    int saved = errno;
    for (const Written *written = all_written; written; written = written->next)
        announce(written);
    errno = saved;
}

void late_counts_expect(const Snapshot *snapshot, const Image *image, EntryHeader header,
                        Buffer *counts) {
    Buffer room = {0};
    Written *written = spool_settings()->late_counts && !system_is_sealed()
                           ? (Written *)buffer_room(&room, sizeof *written)
                           : NULL;
    if (!written)
        return;
    written->header = (EntryHeader){
        .kind = ENTRY_LATE_COUNTS, .detail = LATE_SCANNED, .load = header.load, .key = header.key};
    written->counters = snapshot->parts[PART_COUNTERS];
    written->kind = snapshot->byte_counters ? AREA_BYTE_COUNTERS : AREA_COUNTERS;
    written->counts = *counts;
    *counts = (Buffer){0};
    written->module = module_of(written->counters);
    memcpy(written->path, image->path, strlen(image->path) + 1);
    do
        written->next = all_written;
    while (!atomic_compare_exchange_weak(&all_written, &written->next, written));
    announce(written);
    if (!written->next)
        pthread_atfork(NULL, NULL, announce_in_child);
}

/* A walk over a list that this library has written. */
typedef struct {
    const uint8_t *next;
    uint64_t end; /* one more than the place in hand; UINT64_MAX after the last */
} Walk;

static inline uint64_t take_uleb(Walk *walk) {
    uint64_t number = 0;
    for (unsigned shift = 0;; shift += 7) {
        number |= (uint64_t)(*walk->next & 0x7f) << shift;
        if (*walk->next++ < 0x80)
            return number;
    }
}

static inline bool advance(Walk *walk) {
    uint64_t step = take_uleb(walk);
    walk->end = step ? walk->end + step : UINT64_MAX;
    if (step)
        take_uleb(walk);
    return step != 0;
}

static void append_new_places(const uint8_t *before, const uint8_t *after, Buffer *out) {
    Walk earlier = {before, 0};
    uint64_t written_end = 0;
    for (Walk later = {after, 0}; advance(&later);) {
        while (earlier.end < later.end)
            advance(&earlier);
        if (earlier.end == later.end)
            continue;
        buffer_append_uleb(out, later.end - written_end);
        buffer_append_uleb(out, 1);
        written_end = later.end;
    }
}

static void send_late_counts(const Written *written) {
    static const uint8_t ends_of_lists[3];
    Buffer now = {0};
    Buffer late = {0};
    scan_area(written->counters, written->kind, &now);
    if (!now.failed)
        append_new_places(written->counts.data, now.data, &late);
    buffer_append(&late, ends_of_lists, sizeof ends_of_lists);
    if (!now.failed && !late.failed)
        spool_append_entries((Span){0}, written->header, written->path, buffer_span(&late));
    buffer_release(&late);
    buffer_release(&now);
}

static void scan_again(int status, void *unused) {
    (void)status;
    (void)unused;
    int saved = errno;
    for (const Written *written = all_written; written; written = written->next)
        if (!system_is_sealed() && written->module &&
            module_of(written->counters) == written->module)
            send_late_counts(written); /* unless dlclose has unloaded it */
    errno = saved;
}

/* Handlers run in reverse order. This one is registered before the loader's, which runs the
 * destructors of every module. Unlike one from atexit, it belongs to no module. */
__attribute__((constructor)) static void register_last_handler(void) {
    on_exit(scan_again, NULL);
}
