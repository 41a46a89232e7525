#pragma once

#include <glib.h>
#include <stdint.h>

/* A moment or a span. Logic that is handed the clock takes it as `now`. */
typedef int64_t Millis;

#define SECONDS(count) ((Millis)(count) * 1000)
#define NEVER INT64_MAX

/* Unix time as it was when first asked, advancing steadily from there whatever sets the clock. */
Millis clock_now(void);

/* "0.4 s", "3 min 07 s", "2 h 05 min". */
char *format_duration(Millis span);
