#include "client/ship/meter.h"

enum {
    UPDATE_INTERVAL_MS = 100,
    BAR_WIDTH = 24,
};

Meter meter_start(const char *activity, uint64_t total) {
    return (Meter){.activity = activity,
                   .total = total,
                   .line = status_line_start(),
                   .next_update = clock_now() + UPDATE_INTERVAL_MS};
}

static char *describe(const Meter *meter) {
    g_autofree char *done = g_format_size(meter->done);
    if (meter->total == 0)
        return g_strdup_printf("%s: %s", meter->activity, done);
    g_autofree char *total = g_format_size(meter->total);
    double share = (double)meter->done / (double)meter->total;
    g_autofree char *bar = g_strnfill((size_t)(MIN(share, 1) * BAR_WIDTH), '#');
    return g_strdup_printf("%s [%-*s] %d%%, %s of %s", meter->activity, BAR_WIDTH, bar,
                           (int)(share * 100), done, total);
}

void meter_advance(Meter *meter, uint64_t bytes) {
    meter->done += bytes;
    if (clock_now() < meter->next_update)
        return;
    meter->next_update = clock_now() + UPDATE_INTERVAL_MS;
    g_autofree char *text = describe(meter);
    status_line_show(&meter->line, text);
}

void meter_erase(Meter *meter) {
    status_line_erase(&meter->line);
}
