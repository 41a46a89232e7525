#include "shared/profile/radix_sort.h"

#include <glib.h>

enum {
    DIGIT_BITS = 11,
    DIGITS = 1 << DIGIT_BITS,
};

static void sort_by_digit(const Keyed *from, Keyed *to, size_t count, unsigned shift) {
    size_t places[DIGITS + 1] = {0};
    for (size_t i = 0; i < count; i++)
        places[((from[i].key >> shift) % DIGITS) + 1]++;
    for (size_t digit = 1; digit < DIGITS; digit++)
        places[digit] += places[digit - 1];
    for (size_t i = 0; i < count; i++)
        to[places[(from[i].key >> shift) % DIGITS]++] = from[i];
}

void radix_sort(Keyed *items, size_t count) {
    uint64_t bits = 0;
    for (size_t i = 0; i < count; i++)
        bits |= items[i].key;
    g_autofree Keyed *spare = g_new(Keyed, count);
    for (unsigned shift = 0; shift < 64 && bits >> shift; shift += 2 * DIGIT_BITS) {
        sort_by_digit(items, spare, count, shift);
        sort_by_digit(spare, items, count, shift + DIGIT_BITS);
    }
}
