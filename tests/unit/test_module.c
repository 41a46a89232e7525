#include "shared/base/writer.h"
#include "shared/profile/counter_sum.h"
#include "shared/profile/producer.h"
#include "shared/profile/radix_sort.h"
#include "tests/unit/checks.h"
#include "tests/unit/synthetic_module.h"

static Module *three_functions(void) {
    return synthetic_module("f", (const uint32_t[]){2, 3, 1}, 3);
}

static void assert_encodes_as(const CounterSum *sum, Bytes expected) {
    g_autoptr(GBytes) counts = counter_sum_encode(sum);
    g_assert_cmpmem(bytes_of(counts).data, bytes_of(counts).size, expected.data, expected.size);
}

/* Stored jobs and older workers hold these bytes: a change needs a new format number. */
static void test_encoding_is_stable(void) {
    g_autoptr(Module) module = three_functions();
    g_assert_cmpstr(content_hash_text(module_id(module)).text, ==,
                    "687b902a9b2986575927c0637fd03df7");
}

static void test_cut_or_newer_encoding(void) {
    g_autoptr(Module) module = three_functions();
    Bytes whole = bytes_of(module_encoding(module));
    for (size_t size = sizeof(uint64_t); size < whole.size; size++) {
        g_autoptr(GBytes) cut = g_bytes_new(whole.data, size);
        g_autoptr(GError) error = NULL;
        g_assert_null(module_decode(cut, &error));
        g_assert_error(error, PROFILE_ERROR, PROFILE_TRUNCATED);
    }
    uint8_t *copy = g_memdup2(whole.data, whole.size);
    copy[sizeof(uint64_t)]++;
    g_autoptr(GBytes) newer = g_bytes_new_take(copy, whole.size);
    g_autoptr(GError) error = NULL;
    g_assert_null(module_decode(newer, &error));
    g_assert_error(error, PROFILE_ERROR, PROFILE_UNKNOWN_VERSION);
}

static void test_malformed_counts_add_nothing(void) {
    const Bytes malformed[] = {
        LITERAL(""),
        LITERAL("\1\5\0\0"),           /* the last list does not end */
        LITERAL("\1\5\0\0\0\0"),       /* something follows it */
        LITERAL("\1\5\6\5\0\0\0"),     /* one past the last counter */
        LITERAL("\1\5\0\1\1\0\0"),     /* a bitmap that the module lacks */
        LITERAL("\1\5\0\0\1\1\1\1\0"), /* and a site */
        LITERAL("\1\xff\xff\xff\xff\xff\xff\xff\xff\xff\2\0\0\0"), /* 65 bits */
    };
    g_autoptr(Module) module = three_functions();
    g_autoptr(CounterSum) sum = counter_sum_new(module);
    Bytes sound = LITERAL("\1\5\5\7\0\0\0");
    g_assert_true(counter_sum_add(sum, sound, NULL));
    for (size_t i = 0; i < G_N_ELEMENTS(malformed); i++) {
        g_autoptr(GError) error = NULL;
        g_assert_false(counter_sum_add(sum, malformed[i], &error));
        g_assert_error(error, PROFILE_ERROR, PROFILE_INCONSISTENT);
        assert_encodes_as(sum, sound);
    }
}

/* Short numbers are read another way than long ones. */
static void test_steps_and_counts_of_every_length(void) {
    const uint32_t steps[] = {1, 127, 128, 129, 16384};
    g_autoptr(Module) module = synthetic_module("f", (const uint32_t[]){16384}, 1);
    g_autoptr(CounterSum) sum = counter_sum_new(module);
    for (size_t i = 0; i < G_N_ELEMENTS(steps); i++)
        for (unsigned shift = 0; shift < 2 * 64; shift++) {
            uint64_t count = shift < 64 ? UINT64_C(1) << shift : UINT64_MAX >> (shift - 64);
            g_autoptr(GString) counts = g_string_new(NULL);
            write_uleb(counts, steps[i]);
            write_uleb(counts, count);
            write_number(counts, 0, 3); /* the ends of the lists */
            counter_sum_clear(sum);
            g_assert_true(counter_sum_add(sum, bytes_written(counts), NULL));
            g_assert_cmpuint(counter_sum_counters(sum)[steps[i] - 1], ==, count);
            assert_encodes_as(sum, bytes_written(counts));
        }
}

static void test_restricted_module_sends_only_its_counts(void) {
    g_autoptr(Module) module = three_functions();
    g_autoptr(GArray) kept = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    FunctionRecord second = module_record(module, 1);
    g_array_append_val(kept, second.name_hash);
    g_autoptr(Module) restricted = module_restrict(module, kept, NULL);
    g_assert_cmpuint(module_info(restricted)->shape.records, ==, 1);
    g_assert_true(bytes_equal(module_names(restricted, NULL)[0], LITERAL("f1")));
    g_autoptr(CounterSum) sum = counter_sum_new(restricted);
    g_assert_true(counter_sum_add(sum, LITERAL("\1\1\1\2\1\3\1\4\1\5\1\6\0\0\0"), NULL));
    assert_encodes_as(sum, LITERAL("\3\3\1\4\1\5\0\0\0"));
}

static void test_version_follows_the_producer(void) {
    FunctionRecord records[20];
    for (size_t i = 0; i < G_N_ELEMENTS(records); i++)
        records[i] = (FunctionRecord){.function_hash = UINT64_C(1) << 59, .counter_count = 1};
    g_autoptr(Module) few = synthetic_module_of("f", 0, records, 3);
    g_assert_cmpuint(module_indexed_version(few, 0), ==, 12);
    g_assert_cmpuint(module_indexed_version(few, 22), ==, 13);
    g_autoptr(Module) short_hashes = synthetic_module_of("f", 0, records, G_N_ELEMENTS(records));
    g_assert_cmpuint(module_indexed_version(short_hashes, 0), ==, 13);
    g_assert_cmpuint(module_indexed_version(short_hashes, 19), ==, 12);
    records[19].function_hash <<= 1;
    g_autoptr(Module) long_hash = synthetic_module_of("f", 0, records, G_N_ELEMENTS(records));
    g_assert_cmpuint(module_indexed_version(long_hash, 0), ==, 12);
}

static void test_radix_sort_equals_a_stable_sort(void) {
    g_autoptr(GRand) dice = g_rand_new_with_seed(1);
    for (unsigned shift = 0; shift < 64; shift++) {
        g_autoptr(GArray) items = g_array_new(FALSE, FALSE, sizeof(Keyed));
        for (uint64_t i = 0; i < 300; i++) {
            uint64_t key = (uint64_t)g_rand_int(dice) << 32 | g_rand_int(dice);
            g_array_append_val(items, ((Keyed){key >> shift, i}));
        }
        g_autoptr(GArray) expected = g_array_copy(items);
        g_array_sort(expected, compare_u64);
        radix_sort((Keyed *)items->data, items->len);
        g_assert_cmpmem(items->data, items->len * sizeof(Keyed), expected->data,
                        expected->len * sizeof(Keyed));
    }
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/module/encoding-is-stable", test_encoding_is_stable);
    g_test_add_func("/module/cut-or-newer-encoding", test_cut_or_newer_encoding);
    g_test_add_func("/module/malformed-counts-add-nothing", test_malformed_counts_add_nothing);
    g_test_add_func("/module/restricted", test_restricted_module_sends_only_its_counts);
    g_test_add_func("/module/version-follows-the-producer", test_version_follows_the_producer);
    g_test_add_func("/module/radix-sort", test_radix_sort_equals_a_stable_sort);
    g_test_add_func("/counts/every-length", test_steps_and_counts_of_every_length);
    return g_test_run();
}
