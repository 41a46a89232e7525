#include "cli/ship/meter.h"

#include <stdio.h>
#include <unistd.h>

enum {
    TERMINAL_INTERVAL_MS = 100,
    PLAIN_INTERVAL_MS = 10 * 1000,
    BAR_WIDTH = 24,
};

static void schedule(Meter *meter) {
    meter->next_line = clock_now() + (meter->terminal ? TERMINAL_INTERVAL_MS : PLAIN_INTERVAL_MS);
}

Meter meter_start(const char *activity, uint64_t total) {
    Meter meter = {.activity = activity,
                   .total = total,
                   .terminal = isatty(STDERR_FILENO) && g_strcmp0(g_getenv("TERM"), "dumb") != 0};
    schedule(&meter);
    return meter;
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
    if (clock_now() < meter->next_line)
        return;
    g_autofree char *text = describe(meter);
    fprintf(stderr, meter->terminal ? "\r\033[K%s" : "covfarm: %s\n", text);
    meter->drawn = meter->terminal;
    schedule(meter);
}

void meter_erase(Meter *meter) {
    if (meter->drawn)
        fputs("\r\033[K", stderr);
    meter->drawn = false;
}
