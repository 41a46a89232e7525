/* The capture library's scan of counters, against one that looks at each place in turn. That
 * library cannot be linked, so its sources are compiled in, with plain system calls beneath them.
 */
#include "worker/capture/preload/buffer.c" // NOLINT(bugprone-suspicious-include)
#include "worker/capture/preload/scan.c"   // NOLINT(bugprone-suspicious-include)

#include <glib.h>

enum {
    ROUNDS = 150,
    LARGE_AREA_SIZE = (PAGE_BATCH + 20) * 4096, /* so that the page map is read twice */
};

long system_call(long number, ...) {
    long words[6];
    va_list arguments;
    va_start(arguments, number);
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
        words[i] = va_arg(arguments, long);
    va_end(arguments);
    return syscall(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}

int system_open(const char *path, int flags) {
    return open(path, flags);
}

void system_close(int descriptor) {
    close(descriptor);
}

bool system_is_sealed(void) {
    return false;
}

typedef struct {
    AreaKind kind;
    uint8_t *data;
    size_t places;
    uint64_t *counts; /* of each place, kept apart so that reading them touches no page of `data` */
    bool *is_reported; /* by an earlier scan */
} Area;

/* Counts with a single bit would show a scan that overlooks part of a word. */
static void run_some_code(GRand *random, Area *area) {
    for (int runs = g_rand_int_range(random, 0, 40); runs > 0; runs--) {
        size_t place = (size_t)g_rand_int_range(random, 0, (int)area->places);
        for (int left = g_rand_int_range(random, 1, 100); left > 0 && place < area->places;
             left--) {
            uint64_t count = UINT64_C(1) << g_rand_int_range(random, 0, 64);
            if (area->kind == AREA_COUNTERS) {
                memcpy(area->data + (place * sizeof count), &count, sizeof count);
            } else if (area->kind == AREA_BITMAP) {
                count = area->data[place] = (uint8_t)g_rand_int_range(random, 1, 256);
            } else {
                area->data[place] = 0;
                count = 1;
            }
            area->counts[place] = count;
            place += (size_t)g_rand_int_range(random, 1, 4);
        }
    }
}

static void check_list(Area *area, Buffer *list, bool only_places) {
    Buffer expected = {0};
    for (size_t place = 0, end = 0; place < area->places; place++) {
        if (area->counts[place] == 0 || area->is_reported[place])
            continue;
        buffer_append_uleb(&expected, place + 1 - end);
        buffer_append_uleb(&expected, only_places ? 1 : area->counts[place]);
        area->is_reported[place] = true;
        end = place + 1;
    }
    buffer_append_uleb(&expected, 0);
    g_assert_cmpmem(list->data, list->size, expected.data, expected.size);
    buffer_release(&expected);
    buffer_release(list);
}

static void check_seed(AreaKind kind, uint32_t seed) {
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    size_t width = kind == AREA_COUNTERS ? sizeof(uint64_t) : 1;
    size_t places =
        (size_t)g_rand_int_range(random, 1, 3000) + (seed % 8 ? 0 : LARGE_AREA_SIZE / width);
    size_t skew = (size_t)g_rand_int_range(random, 0, 500) * (seed % 3 ? width : 1);
    Buffer pages = {0};
    g_autofree uint64_t *counts = g_new0(uint64_t, places);
    g_autofree bool *is_reported = g_new0(bool, places);
    Area area = {kind, buffer_room(&pages, skew + (places * width)) + skew, places, counts,
                 is_reported};
    if (kind == AREA_BYTE_COUNTERS)
        memset(area.data, 0xff, places);
    Span span = {area.data, places * width};
    g_autofree uint64_t *seen = kind == AREA_BITMAP ? NULL : g_malloc0(scan_seen_size(span, kind));
    Buffer list = {0};
    run_some_code(random, &area);
    scan_area(span, kind, seen, &list);
    check_list(&area, &list, false);
    if (seen) {
        run_some_code(random, &area);
        scan_area_again(span, kind, seen, &list);
        check_list(&area, &list, true);
    }
    buffer_release(&pages);
}

static void test_kind(const void *kind) {
    for (uint32_t seed = 0; seed < ROUNDS; seed++)
        check_seed(*(const AreaKind *)kind, seed);
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_data_func("/scan/counters", &(AreaKind){AREA_COUNTERS}, test_kind);
    g_test_add_data_func("/scan/byte-counters", &(AreaKind){AREA_BYTE_COUNTERS}, test_kind);
    g_test_add_data_func("/scan/bitmap", &(AreaKind){AREA_BITMAP}, test_kind);
    return g_test_run();
}
