#include "worker/capture/preload/late_counts.h"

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
    const void *module;
    char path[PATH_MAX];
    uint64_t seen[];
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

static void announce(EntryHeader header, const char *path) {
    header.detail = LATE_AWAITED;
    spool_append(header, path);
}

/* A child that a destructor forks runs code of its own, and owes a scan too. */
static void announce_in_child(void) {
    int saved = errno;
    for (const Written *written = all_written; written; written = written->next)
        announce(written->header, written->path);
    errno = saved;
}

uint64_t *late_counts_prepare(const Snapshot *snapshot, Buffer *room) {
    if (!spool_settings()->late_counts || system_is_sealed())
        return NULL;
    size_t size = scan_seen_size(snapshot->parts[PART_COUNTERS], snapshot_counter_kind(snapshot));
    Written *written = (Written *)buffer_room(room, sizeof *written + size);
    return written ? written->seen : NULL;
}

void late_counts_expect(const Snapshot *snapshot, const Image *image, EntryHeader header,
                        Buffer *room) {
    header = (EntryHeader){
        .kind = ENTRY_LATE_COUNTS, .detail = LATE_SCANNED, .load = header.load, .key = header.key};
    Written *written = (Written *)room->data;
    if (written || room->failed) /* the scan is owed even if it cannot be made */
        announce(header, image->path);
    *room = (Buffer){0};
    if (!written)
        return;
    written->header = header;
    written->counters = snapshot->parts[PART_COUNTERS];
    written->kind = snapshot_counter_kind(snapshot);
    written->module = module_of(written->counters);
    memcpy(written->path, image->path, strlen(image->path) + 1);
    do
        written->next = all_written;
    while (!atomic_compare_exchange_weak(&all_written, &written->next, written));
    if (!written->next)
        pthread_atfork(NULL, NULL, announce_in_child);
}

static void send_late_counts(Written *written) {
    static const uint8_t ends_of_other_lists[2];
    Buffer late = {0};
    scan_area_again(written->counters, written->kind, written->seen, &late);
    buffer_append(&late, ends_of_other_lists, sizeof ends_of_other_lists);
    if (!late.failed)
        spool_append_entries((Span){0}, written->header, written->path, buffer_span(&late));
    buffer_release(&late);
}

static void scan_again(int status, void *unused) {
    (void)status;
    (void)unused;
    int saved = errno;
    for (Written *written = all_written; written; written = written->next)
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
