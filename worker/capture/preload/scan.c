#include "worker/capture/preload/scan.h"

#include "shared/profile/counter_pair.h"

#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

typedef uint64_t Vector __attribute__((vector_size(16), aligned(1), may_alias));

enum {
    BLOCK_WORDS = 64,
    BLOCK_SIZE = BLOCK_WORDS * sizeof(uint64_t),
    CACHE_LINE_SIZE = 64,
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
    uint64_t *seen; /* one bit for each place, or NULL */
    bool only_places;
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

static inline uint8_t *put_pair(uint8_t *out, uint64_t step, uint64_t count) {
    return __builtin_expect(is_short_pair(step, count), true)
               ? out + put_short_pair(out, step, count)
               : put_uleb(put_uleb(out, step), count);
}

/* Takes one bit for each of the 64 places from `first` on. Marks them, and returns the new ones. */
static inline uint64_t mark_seen(uint64_t *seen, size_t first, uint64_t set) {
    if (!seen || !set)
        return set;
    uint64_t *words = &seen[first / 64];
    unsigned shift = first % 64;
    uint64_t earlier = words[0] >> shift | words[1] << 1 << (63 - shift);
    words[0] |= set << shift;
    words[1] |= set >> 1 >> (63 - shift);
    return set & ~earlier;
}

/* One bit for each of up to 64 counters, set if it is not zero. */
static inline uint64_t set_words(const uint8_t *words, size_t count) {
    uint64_t set = 0;
#pragma GCC unroll 8
    for (size_t i = count; i-- > 0;)
        set = set + set + (load_u64(words + (i * sizeof(uint64_t))) != 0);
    return set;
}

#ifdef __SSE2__
/* Packing saturates, so a counter that is not zero stays so while it shrinks to one byte. */
static inline __m128i pack_eight(const __m128i_u *pairs) {
    return _mm_packs_epi32(_mm_packs_epi32(pairs[0], pairs[1]),
                           _mm_packs_epi32(pairs[2], pairs[3]));
}

static inline uint64_t set_words_of_block(const uint8_t *block) {
    const __m128i_u *pairs = (const __m128i_u *)block;
    uint64_t zeros = 0;
#pragma GCC unroll 4
    for (unsigned first = 0; first < BLOCK_WORDS; first += 16, pairs += 8) {
        __m128i bytes = _mm_packs_epi16(pack_eight(pairs), pack_eight(pairs + 4));
        zeros |= (uint64_t)_mm_movemask_epi8(_mm_cmpeq_epi8(bytes, _mm_setzero_si128())) << first;
    }
    return ~zeros;
}
#else
static inline uint64_t set_words_of_block(const uint8_t *block) {
    return block_is_all(block, 0) ? 0 : set_words(block, BLOCK_WORDS);
}
#endif

/* `set` has a bit for each counter from `offset` on. A branch for each could not be predicted. */
static inline uint8_t *put_words(Scan *scan, uint8_t *out, size_t offset, uint64_t set) {
    const uint8_t *data = scan->area.data;
    bool only_places = scan->only_places;
    size_t first = offset / sizeof(uint64_t);
    size_t after_previous = scan->after_previous;
    for (set = mark_seen(scan->seen, first, set); set; set &= set - 1) {
        size_t place = first + (size_t)__builtin_ctzll(set);
        out = put_pair(out, place + 1 - after_previous,
                       only_places ? 1 : load_u64(data + (place * sizeof(uint64_t))));
        after_previous = place + 1;
    }
    scan->after_previous = after_previous;
    return out;
}

static uint8_t *put_bytes(Scan *scan, uint8_t *out, size_t offset, size_t size) {
    for (size_t place = offset; place < offset + size; place++) {
        uint8_t byte = scan->area.data[place];
        uint64_t count = scan->kind == AREA_BITMAP ? byte : byte == 0;
        if (mark_seen(scan->seen, place, count != 0)) {
            out = put_pair(out, place + 1 - scan->after_previous, count);
            scan->after_previous = place + 1;
        }
    }
    return out;
}

/* The next range begins `ahead` bytes after this one. The processor would not fetch it by itself,
 * since it lies in another page, and waiting for memory would be half of the scan's time. */
static void scan_range(Scan *scan, size_t offset, size_t end, size_t ahead) {
    uint8_t *out = buffer_room(scan->counts, ((end - offset) * 3) + ULEB_LIMIT);
    if (!out)
        return;
    const uint8_t *data = scan->area.data;
    uint64_t unset = scan->kind == AREA_BYTE_COUNTERS ? UINT64_MAX : 0;
    for (; offset + BLOCK_SIZE <= end; offset += BLOCK_SIZE) {
        for (size_t line = 0; line < BLOCK_SIZE; line += CACHE_LINE_SIZE)
            __builtin_prefetch(data + offset + ahead + line);
        if (scan->kind == AREA_COUNTERS)
            out = put_words(scan, out, offset, set_words_of_block(data + offset));
        else if (!block_is_all(data + offset, unset))
            out = put_bytes(scan, out, offset, BLOCK_SIZE);
    }
    out = scan->kind == AREA_COUNTERS
              ? put_words(scan, out, offset,
                          set_words(data + offset, (end - offset) / sizeof(uint64_t)))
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

/* From a page of the batch to the next that was written, or else to the next batch. */
static size_t pages_to_next_written(const uint64_t pages[PAGE_BATCH], size_t from) {
    size_t next = from + 1;
    while (next < PAGE_BATCH && !was_written(pages[next]))
        next++;
    return next - from;
}

static void scan_pages(Scan scan) {
    Span area = scan.area;
    size_t page_size = getauxval(AT_PAGESZ);
    uintptr_t start = (uintptr_t)area.data;
    bool aligned = start % sizeof(uint64_t) == 0;
    int page_map = area.size >= PAGE_MAP_WORTHWHILE && (aligned || scan.kind != AREA_COUNTERS)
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
        if (!known)
            scan_range(&scan, offset, end, page_size);
        else if (was_written(pages[page % PAGE_BATCH]))
            scan_range(&scan, offset, end,
                       pages_to_next_written(pages, page % PAGE_BATCH) * page_size);
        offset = end;
    }
    if (page_map >= 0)
        system_close(page_map);
    buffer_append_uleb(scan.counts, 0);
}

void scan_area(Span area, AreaKind kind, uint64_t *seen, Buffer *counts) {
    scan_pages((Scan){.area = area, .kind = kind, .counts = counts, .seen = seen});
}

void scan_area_again(Span area, AreaKind kind, uint64_t *seen, Buffer *counts) {
    scan_pages(
        (Scan){.area = area, .kind = kind, .counts = counts, .seen = seen, .only_places = true});
}

size_t scan_seen_size(Span area, AreaKind kind) {
    size_t places = kind == AREA_COUNTERS ? area.size / sizeof(uint64_t) : area.size;
    return ((places / 64) + 2) * sizeof(uint64_t);
}
