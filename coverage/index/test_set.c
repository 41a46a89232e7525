#include "coverage/index/test_set.h"

#include "shared/base/writer.h"

enum {
    FORM_BITS = 'B',
    FORM_TURNS = 'T',
};

static size_t word_count(uint32_t tests) {
    return ((size_t)tests + 63) / 64;
}

static size_t byte_count(uint32_t tests) {
    return ((size_t)tests + 7) / 8;
}

TestSet *test_set_new(uint32_t tests) {
    TestSet *set = g_malloc0(sizeof(TestSet) + (word_count(tests) * sizeof(uint64_t)));
    set->tests = tests;
    return set;
}

uint32_t test_set_count(const TestSet *set) {
    uint32_t count = 0;
    for (size_t i = 0; i < word_count(set->tests); i++)
        count += (uint32_t)__builtin_popcountll(set->words[i]);
    return count;
}

static void add_range(TestSet *set, uint32_t first, uint32_t end) {
    while (first < end) {
        uint32_t count = MIN(64 - (first % 64), end - first);
        set->words[first / 64] |= (UINT64_MAX >> (64 - count)) << (first % 64);
        first += count;
    }
}

static bool add_turns(TestSet *set, Reader reader) {
    for (uint32_t end = 0; reader_left(&reader) > 0;) {
        uint32_t first = end + reader_at_most(&reader, set->tests - end);
        end = first + reader_at_most(&reader, set->tests - first);
        add_range(set, first, end);
    }
    return !reader.failed;
}

static bool add_bits(TestSet *set, Reader reader) {
    size_t size = reader_left(&reader);
    if (size != byte_count(set->tests) ||
        (set->tests % 8 && reader.bytes.data[reader.bytes.size - 1] >> (set->tests % 8)))
        return false;
    for (size_t i = 0; i < size / 8; i++)
        set->words[i] |= reader_u64(&reader);
    if (size % 8)
        set->words[size / 8] |= reader_number(&reader, size % 8);
    return true;
}

bool test_set_add_stored(TestSet *set, Bytes stored) {
    Reader reader = reader_of(stored);
    uint8_t form = reader_u8(&reader);
    return form == FORM_BITS ? add_bits(set, reader) : form == FORM_TURNS && add_turns(set, reader);
}

GBytes *test_set_store(Bytes turns, uint32_t tests) {
    GString *out = g_string_new(NULL);
    if (turns.size <= byte_count(tests)) {
        g_string_append_c(out, FORM_TURNS);
        write_bytes(out, turns);
        return g_string_free_to_bytes(out);
    }
    g_autoptr(TestSet) set = test_set_new(tests);
    add_turns(set, reader_of(turns));
    g_string_append_c(out, FORM_BITS);
    for (size_t i = 0; i < word_count(tests); i++)
        write_u64(out, set->words[i]);
    return g_string_free_to_bytes(g_string_truncate(out, 1 + byte_count(tests)));
}
