#include "worker/capture/preload/scan.h"

#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <unistd.h>

typedef uint64_t Vector __attribute__((vector_size(16), aligned(1), may_alias));

enum {
    BLOCK_SIZE = 32 * sizeof(Vector),
    BLOCK_WORDS = BLOCK_SIZE / sizeof(uint64_t),
    PAGE_BATCH = 128,
    PAGE_MAP_WORTHWHILE = 128 * 1024,
};

/* In an entry of /proc/self/pagemap. */
#define PAGE_PRESENT (UINT64_C(1) << 63)
#define PAGE_SWAPPED (UINT64_C(1) << 62)
#define PAGE_OF_FILE (UINT64_C(1) << 61)

typedef struct {
    Span area;
    AreaKind kind;
    Buffer *counts;
    size_t after_previous; /* one more than the last place that was put */
} Scan;

static inline bool block_is_all(const uint8_t *block, uint64_t pattern) {
    const Vector *v = (const Vector *)block;
    Vector differences = {0};
#pragma GCC unroll 8
    for (size_t i = 0; i < BLOCK_SIZE / sizeof *v; i++)
        differences |= v[i] ^ pattern;
    return (differences[0] | differences[1]) == 0;
}

static inline uint8_t *put_count(Scan *scan, uint8_t *out, size_t place, uint64_t count) {
    out = put_uleb(out, place + 1 - scan->after_previous);
    scan->after_previous = place + 1;
    return put_uleb(out, count);
}

/* One bit for each of up to 64 counters, set if it is not zero. */
static inline uint64_t set_words(const uint8_t *words, size_t count) {
    uint64_t set = 0;
#pragma GCC unroll 8
    for (size_t i = count; i-- > 0;)
        set = set + set + (load_u64(words + (i * sizeof(uint64_t))) != 0);
    return set;
}

/* Without a branch for each counter, which the processor could not predict. */
static inline uint8_t *put_words(Scan *scan, uint8_t *out, size_t offset, size_t words) {
    const uint8_t *data = scan->area.data + offset;
    for (uint64_t set = set_words(data, words); set; set &= set - 1) {
        size_t i = (size_t)__builtin_ctzll(set);
        out = put_count(scan, out, (offset / sizeof(uint64_t)) + i,
                        load_u64(data + (i * sizeof(uint64_t))));
    }
    return out;
}

static uint8_t *put_bytes(Scan *scan, uint8_t *out, size_t offset, size_t size) {
    for (size_t place = offset; place < offset + size; place++) {
        uint8_t byte = scan->area.data[place];
        uint64_t count = scan->kind == AREA_BITMAP ? byte : byte == 0;
        if (count)
            out = put_count(scan, out, place, count);
    }
    return out;
}

static void scan_range(Scan *scan, size_t offset, size_t end) {
    uint8_t *out = buffer_room(scan->counts, ((end - offset) * 3) + ULEB_LIMIT);
    if (!out)
        return;
    uint64_t unset = scan->kind == AREA_BYTE_COUNTERS ? UINT64_MAX : 0;
    for (; offset + BLOCK_SIZE <= end; offset += BLOCK_SIZE)
        if (!block_is_all(scan->area.data + offset, unset))
            out = scan->kind == AREA_COUNTERS ? put_words(scan, out, offset, BLOCK_WORDS)
                                              : put_bytes(scan, out, offset, BLOCK_SIZE);
    out = scan->kind == AREA_COUNTERS
              ? put_words(scan, out, offset, (end - offset) / sizeof(uint64_t))
              : put_bytes(scan, out, offset, end - offset);
    scan->counts->size = (size_t)(out - scan->counts->data);
}

static bool read_pages(int page_map, uintptr_t first, uint64_t *pages, size_t count) {
    long size = (long)(count * sizeof *pages);
    return system_call(SYS_pread64, page_map, pages, size, first * sizeof *pages) == size;
}

/* A page that is still the file's own, or not there at all, holds what the linker put in it. */
static bool was_written(uint64_t page) {
    return page & PAGE_SWAPPED || (page & PAGE_PRESENT && !(page & PAGE_OF_FILE));
}

/* Returns -1 where the map is missing or, as under some emulators, wrong about our own stack. */
static int open_page_map(size_t page_size) {
    int page_map = system_open("/proc/self/pagemap", O_RDONLY);
    uint64_t page = 0;
    if (page_map < 0 ||
        (read_pages(page_map, (uintptr_t)&page / page_size, &page, 1) && was_written(page)))
        return page_map;
    system_close(page_map);
    return -1;
}

void scan_area(Span area, AreaKind kind, Buffer *counts) {
    Scan scan = {.area = area, .kind = kind, .counts = counts};
    size_t page_size = getauxval(AT_PAGESZ);
    uintptr_t start = (uintptr_t)area.data;
    bool aligned = start % sizeof(uint64_t) == 0;
    int page_map = area.size >= PAGE_MAP_WORTHWHILE && (aligned || kind != AREA_COUNTERS)
                       ? open_page_map(page_size)
                       : -1;
    size_t skew = page_map >= 0 ? start % page_size : 0;
    uint64_t pages[PAGE_BATCH];
    bool known = false;
    for (size_t page = 0, offset = 0; offset < area.size; page++) {
        if (page_map >= 0 && page % PAGE_BATCH == 0)
            known = read_pages(page_map, (start / page_size) + page, pages, PAGE_BATCH);
        size_t end = ((page + 1) * page_size) - skew;
        end = end < area.size ? end : area.size;
        if (!known || was_written(pages[page % PAGE_BATCH]))
            scan_range(&scan, offset, end);
        offset = end;
    }
    if (page_map >= 0)
        system_close(page_map);
    buffer_append_uleb(counts, 0);
}
