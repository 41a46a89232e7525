#include "shared/base/clock.h"

Millis clock_now(void) {
    static gsize started;
    static gint64 offset;
    if (g_once_init_enter(&started)) {
        offset = g_get_real_time() - g_get_monotonic_time();
        g_once_init_leave(&started, 1);
    }
    return (g_get_monotonic_time() + offset) / 1000;
}

char *format_duration(Millis span) {
    int seconds = (int)MIN(span / 1000, G_MAXINT);
    if (seconds < 60)
        return g_strdup_printf("%d.%d s", seconds, (int)(span % 1000 / 100));
    if (seconds < 3600)
        return g_strdup_printf("%d min %02d s", seconds / 60, seconds % 60);
    return g_strdup_printf("%d h %02d min", seconds / 3600, seconds / 60 % 60);
}
