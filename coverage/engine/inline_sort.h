/* A stable merge sort that is compiled anew for each comparison. The engine sorts millions of small
 * structs that are nearly in order, and with qsort that took a fifth of its time. */
#pragma once

#include <glib.h>
#include <string.h>

enum {
    SORT_RUN = 8,
    SORT_ITEM_LIMIT = 64, /* bytes */
};

G_ALWAYS_INLINE static inline void sort_by_insertion(char *items, size_t count, size_t size,
                                                     GCompareFunc compare) {
    _Alignas(guint64) char item[SORT_ITEM_LIMIT];
    for (size_t i = 1; i < count; i++) {
        char *place = items + (i * size);
        if (compare(place - size, place) <= 0)
            continue;
        memcpy(item, place, size);
        do {
            memcpy(place, place - size, size);
            place -= size;
        } while (place > items && compare(place - size, item) > 0);
        memcpy(place, item, size);
    }
}

/* Merges the sorted runs before and after `right`. `spare` has room for the first. */
G_ALWAYS_INLINE static inline void sort_merge(char *out, const char *right, const char *end,
                                              char *spare, size_t size, GCompareFunc compare) {
    while (compare(out, right) <= 0)
        out += size;
    const char *left = memcpy(spare, out, (size_t)(right - out));
    const char *left_end = left + (right - out);
    for (; left < left_end && right < end; out += size) {
        gboolean takes_right = compare(left, right) > 0;
        memcpy(out, takes_right ? right : left, size);
        right += takes_right ? size : 0;
        left += takes_right ? 0 : size;
    }
    memcpy(out, left, (size_t)(left_end - left));
}

G_ALWAYS_INLINE static inline void inline_sort(void *base, size_t count, size_t size,
                                               GCompareFunc compare) {
    g_assert(size <= SORT_ITEM_LIMIT);
    char *items = base;
    for (size_t first = 0; first < count; first += SORT_RUN)
        sort_by_insertion(items + (first * size), MIN(SORT_RUN, count - first), size, compare);
    char *spare = NULL;
    for (size_t width = SORT_RUN; width < count; width *= 2) {
        for (size_t first = 0; first + width < count; first += 2 * width) {
            char *right = items + ((first + width) * size);
            if (compare(right - size, right) <= 0)
                continue;
            spare = spare ? spare : g_malloc_n(count, size);
            sort_merge(items + (first * size), right,
                       items + (MIN(first + (2 * width), count) * size), spare, size, compare);
        }
    }
    g_free(spare);
}
