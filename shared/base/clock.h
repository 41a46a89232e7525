#pragma once

#include <glib.h>
#include <stdint.h>
#include <time.h>

/* A moment or a span. Logic that is handed the clock takes it as `now`. */
typedef int64_t Millis;

#define SECONDS(count) ((Millis)(count) * 1000)
#define NEVER INT64_MAX

/* Unix time as it was when first asked, advancing steadily from there whatever sets the clock. */
Millis clock_now(void);

/* "0.4 s", "3 min 07 s", "2 h 05 min". */
char *format_duration(Millis span);

static inline int64_t timespec_ns(struct timespec time) {
    return (int64_t)(((uint64_t)time.tv_sec * 1000000000) + (uint64_t)time.tv_nsec);
}

static inline struct timespec timespec_of_ns(int64_t ns) {
    int64_t rest = ns % 1000000000;
    return (struct timespec){(ns / 1000000000) - (rest < 0), rest < 0 ? rest + 1000000000 : rest};
}
