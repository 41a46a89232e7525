/* Shorthands that unit tests share. */
#pragma once

#include "shared/base/bytes.h"

/* A string literal without its last NUL. */
#define LITERAL(text) ((Bytes){(const uint8_t *)(text), sizeof(text) - 1})

#define assert_bytes(actual, expected)                                                             \
    do {                                                                                           \
        Bytes actual_bytes = (actual);                                                             \
        Bytes expected_bytes = (expected);                                                         \
        g_assert_cmpmem(actual_bytes.data, actual_bytes.size, expected_bytes.data,                 \
                        expected_bytes.size);                                                      \
    } while (0)

/* In a pattern, * stands for any text. */
#define assert_matches(text, pattern)                                                              \
    do {                                                                                           \
        if (!g_pattern_match_simple(pattern, text))                                                \
            g_assert_cmpstr(text, ==, pattern);                                                    \
    } while (0)

/* Clears the error, so that it can be used again. */
#define assert_refused(error, pattern)                                                             \
    do {                                                                                           \
        const char *refusal_text = (error) ? (error)->message : "(no error)";                      \
        assert_matches(refusal_text, pattern);                                                     \
        g_clear_error(&(error));                                                                   \
    } while (0)
