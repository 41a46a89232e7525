/* Strings without libc, whose functions the program may have replaced with instrumented or
 * sanitised ones. */
#pragma once

#include "worker/capture/trace/format.h"

#include <stdbool.h>
#include <stddef.h>

typedef struct {
    size_t length;
    bool overflowed;
    char bytes[TRACE_PATH_LIMIT];
} Text;

/* Up to the first `end`, or all of it. */
static inline size_t length_before(const char *string, char end) {
    size_t length = 0;
    while (string[length] && string[length] != end)
        length++;
    return length;
}

static inline size_t length_of(const char *string) {
    return length_before(string, '\0');
}

static inline bool holds(const char *string, char wanted) {
    return string[length_before(string, wanted)] != '\0';
}

/* What follows the prefix, or NULL if the string does not start with it. */
static inline const char *after(const char *string, const char *prefix) {
    for (; *prefix; prefix++, string++)
        if (*string != *prefix)
            return NULL;
    return string;
}

static inline const char *last_name(const char *path) {
    while (holds(path, '/'))
        path += length_before(path, '/') + 1;
    return path;
}

static inline void text_cut(Text *text, size_t length) {
    text->length = length;
    text->bytes[length] = '\0';
}

static inline void text_add_part(Text *text, const char *part, size_t length) {
    if (text->length + length >= sizeof text->bytes) {
        text->overflowed = true;
        return;
    }
    for (size_t i = 0; i < length; i++)
        text->bytes[text->length + i] = part[i];
    text_cut(text, text->length + length);
}

static inline void text_add(Text *text, const char *string) {
    text_add_part(text, string, length_of(string));
}

static inline void text_set(Text *text, const char *string) {
    text->overflowed = false;
    text->length = 0;
    text_cut(text, 0);
    text_add(text, string);
}

/* "/a/b" becomes "/a", and "/a" becomes empty. */
static inline void text_drop_last_name(Text *text) {
    size_t length = (size_t)(last_name(text->bytes) - text->bytes);
    text_cut(text, length ? length - 1 : 0);
}
