/* A set of an index's tests, by their places in the order of their names. 100,000 tests take 12 KB.
 *
 * It is stored as whichever is smaller: 'B' and the bits, or 'T' and the ULEB128 distances between
 * the places at which membership turns on and off. Tests with similar names reach similar code. */
#pragma once

#include "shared/base/bytes.h"

typedef struct {
    uint32_t tests; /* that could be in it */
    uint64_t words[];
} TestSet;

TestSet *test_set_new(uint32_t tests); /* empty; free it with g_free */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TestSet, g_free)

static inline bool test_set_has(const TestSet *set, uint32_t test) {
    return (set->words[test / 64] >> (test % 64)) & 1;
}

uint32_t test_set_count(const TestSet *set);

/* Adds a stored set. False if that is malformed; some of it may have been added then. */
bool test_set_add_stored(TestSet *set, Bytes stored);

/* The stored form of an even number of turns, without their 'T'. */
GBytes *test_set_store(Bytes turns, uint32_t tests);
