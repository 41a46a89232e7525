/* The arguments of an SQL statement. The compiler chooses how each is bound, from its type. */
#pragma once

#include "shared/base/hash.h"

typedef struct {
    enum {
        SQL_END,
        SQL_INTEGER,
        SQL_TEXT,
        SQL_BLOB,
    } type;
    union {
        int64_t integer;
        const char *text; /* NULL is SQL's NULL */
        Bytes blob;
    };
} SqlValue;

static inline SqlValue sql_integer(int64_t integer) {
    return (SqlValue){SQL_INTEGER, .integer = integer};
}

/* Ids and nonces use all 64 bits, and read back with the same ones. */
static inline SqlValue sql_unsigned(uint64_t integer) {
    return sql_integer((int64_t)integer);
}

static inline SqlValue sql_text(const char *text) {
    return (SqlValue){SQL_TEXT, .text = text};
}

static inline SqlValue sql_blob(Bytes blob) {
    return (SqlValue){SQL_BLOB, .blob = blob};
}

static inline SqlValue sql_hash(const ContentHash *hash) {
    return sql_blob((Bytes){hash->bytes, sizeof hash->bytes});
}

#define SQL_VALUE(value)                                                                           \
    _Generic((value),                                                                              \
        bool: sql_integer,                                                                         \
        int: sql_integer,                                                                          \
        unsigned: sql_integer,                                                                     \
        int64_t: sql_integer,                                                                      \
        uint64_t: sql_unsigned,                                                                    \
        char *: sql_text,                                                                          \
        const char *: sql_text,                                                                    \
        Bytes: sql_blob,                                                                           \
        ContentHash *: sql_hash,                                                                   \
        const ContentHash *: sql_hash)(value)

/* An array of up to ten values, ended by SQL_END. */
#define SQL_VALUES(...) ((const SqlValue[]){__VA_OPT__(SQL_UP_TO_10(__VA_ARGS__), ){0}})
#define SQL_UP_TO_10(first, ...) SQL_VALUE(first) __VA_OPT__(, SQL_UP_TO_9(__VA_ARGS__))
#define SQL_UP_TO_9(first, ...) SQL_VALUE(first) __VA_OPT__(, SQL_UP_TO_8(__VA_ARGS__))
#define SQL_UP_TO_8(first, ...) SQL_VALUE(first) __VA_OPT__(, SQL_UP_TO_7(__VA_ARGS__))
#define SQL_UP_TO_7(first, ...) SQL_VALUE(first) __VA_OPT__(, SQL_UP_TO_6(__VA_ARGS__))
#define SQL_UP_TO_6(first, ...) SQL_VALUE(first) __VA_OPT__(, SQL_UP_TO_5(__VA_ARGS__))
#define SQL_UP_TO_5(first, ...) SQL_VALUE(first) __VA_OPT__(, SQL_UP_TO_4(__VA_ARGS__))
#define SQL_UP_TO_4(first, ...) SQL_VALUE(first) __VA_OPT__(, SQL_UP_TO_3(__VA_ARGS__))
#define SQL_UP_TO_3(first, ...) SQL_VALUE(first) __VA_OPT__(, SQL_UP_TO_2(__VA_ARGS__))
#define SQL_UP_TO_2(first, ...) SQL_VALUE(first) __VA_OPT__(, SQL_UP_TO_1(__VA_ARGS__))
#define SQL_UP_TO_1(last) SQL_VALUE(last)
