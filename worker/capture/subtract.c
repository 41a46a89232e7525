#include "worker/capture/subtract.h"

#include "shared/profile/values.h"
#include "shared/writer.h"

static void write_step(GString *out, size_t *after_previous, size_t place) {
    write_uleb(out, place + 1 - *after_previous);
    *after_previous = place + 1;
}

static void write_counters(GString *out, const uint64_t *counts, const uint64_t *taken,
                           size_t places) {
    for (size_t place = 0, after = 0; place < places; place++)
        if (counts[place] > taken[place]) {
            write_step(out, &after, place);
            write_uleb(out, counts[place] - taken[place]);
        }
    write_uleb(out, 0);
}

static void write_bitmap(GString *out, const uint8_t *bitmap, size_t places) {
    for (size_t place = 0, after = 0; place < places; place++)
        if (bitmap[place]) {
            write_step(out, &after, place);
            write_uleb(out, bitmap[place]);
        }
    write_uleb(out, 0);
}

static uint64_t count_of(const GArray *site, uint64_t value) {
    for (guint i = 0; site && i < site->len; i++)
        if (g_array_index(site, SiteValue, i).value == value)
            return g_array_index(site, SiteValue, i).count;
    return 0;
}

static void write_sites(GString *out, GArray *const *sites, GArray *const *taken, size_t places) {
    g_autoptr(GString) pairs = g_string_new(NULL);
    for (size_t place = 0, after = 0; place < places; place++) {
        size_t left = 0;
        g_string_truncate(pairs, 0);
        for (guint i = 0; sites[place] && i < sites[place]->len; i++) {
            SiteValue seen = g_array_index(sites[place], SiteValue, i);
            uint64_t less = count_of(taken[place], seen.value);
            if (seen.count <= less)
                continue;
            write_uleb(pairs, seen.value);
            write_uleb(pairs, seen.count - less);
            left++;
        }
        if (left == 0)
            continue;
        write_step(out, &after, place);
        write_uleb(out, left);
        write_bytes(out, bytes_written(pairs));
    }
    write_uleb(out, 0);
}

GBytes *counts_subtract(Module *module, Bytes counts, Bytes taken, GError **error) {
    g_autoptr(CounterSum) all = counter_sum_new(module);
    g_autoptr(CounterSum) less = counter_sum_new(module);
    if (!counter_sum_add(all, counts, error) || !counter_sum_add(less, taken, error))
        return NULL;
    ProfileShape shape = module_info(module)->shape;
    GString *out = g_string_new(NULL);
    write_counters(out, counter_sum_counters(all), counter_sum_counters(less), shape.counters);
    write_bitmap(out, counter_sum_bitmap(all), shape.bitmap_bytes);
    write_sites(out, counter_sum_sites(all), counter_sum_sites(less), shape.sites);
    return g_string_free_to_bytes(out);
}
