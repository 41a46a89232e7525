/* Orders for sorting and searching. Strings go by their bytes, whatever the locale. */
#pragma once

#include <glib.h>
#include <string.h>

/* -1, 0 or 1. */
#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

/* For an array of strings. */
static inline int compare_string_pointers(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* For the keys of a GTree. */
static inline int compare_string_keys(const void *a, const void *b, void *unused G_GNUC_UNUSED) {
    return strcmp(a, b);
}
