/* One (step, count) of encoded counts (counter_sum.h), as a single word. Nearly every step takes
 * one byte and every count up to three, but no processor could predict how many, so these functions
 * have no branch. The capture library uses them too, so they need no GLib. */
#pragma once

#include <endian.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    SHORT_PAIR_LIMIT = sizeof(uint32_t)
};

static inline bool is_short_pair(uint64_t step, uint64_t count) {
    return (step >> 7 | count >> 21) == 0;
}

/* Returns the size of the pair. It writes zeros after that, up to SHORT_PAIR_LIMIT bytes in all. */
static inline size_t put_short_pair(void *out, uint64_t step, uint64_t count) {
    uint32_t has_second = count >= 1 << 7;
    uint32_t has_third = count >= 1 << 14;
    uint64_t digits = count + (count & 0x1fff80) + ((count & 0x1fc000) << 1);
    uint32_t word = (uint32_t)(step | digits << 8) | has_second << 15 | has_third << 23;
    word = htole32(word);
    __builtin_memcpy(out, &word, sizeof word);
    return 2 + has_second + has_third;
}
