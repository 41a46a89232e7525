/* The fast reader and writer of counters, and the model of counts, against plain ULEB128. */
#include "shared/profile/counter_list.h"
#include "shared/profile/format.h"
#include "worker/reuse/count_model.h"

enum {
    ROUNDS = 300,
    MOST_COUNTERS = 400,
};

typedef struct {
    uint64_t place;
    uint64_t count;
} Counter;

/* Mostly short numbers, as in real counts, and often just beside a change in their length. */
static uint64_t random_number(GRand *random, int most_bytes) {
    int bytes = g_rand_int_range(random, 1, g_rand_int_range(random, 0, 8) ? 3 : most_bytes + 1);
    uint64_t beyond = bytes < ULEB_MAX_SIZE ? UINT64_C(1) << (7 * bytes) : 0;
    if (bytes < most_bytes && g_rand_int_range(random, 0, 4) == 0)
        return beyond - (uint64_t)g_rand_boolean(random);
    uint64_t any = (uint64_t)g_rand_int(random) << 32 | g_rand_int(random);
    return MAX(any & (beyond - 1), 1);
}

static GArray *random_counters(GRand *random) {
    GArray *counters = g_array_new(FALSE, FALSE, sizeof(Counter));
    Counter counter = {UINT64_MAX, 1};
    for (int left = g_rand_int_range(random, 0, MOST_COUNTERS); left > 0; left--) {
        counter.place += g_rand_int_range(random, 0, 16) ? (uint64_t)g_rand_int_range(random, 1, 4)
                                                         : random_number(random, 2);
        if (g_rand_boolean(random))
            counter.count = random_number(random, ULEB_MAX_SIZE);
        g_array_append_val(counters, counter);
    }
    return counters;
}

static GString *write_plainly(const GArray *counters) {
    GString *out = g_string_new(NULL);
    uint64_t place = UINT64_MAX;
    for (guint i = 0; i < counters->len; i++) {
        Counter counter = g_array_index(counters, Counter, i);
        write_uleb(out, counter.place - place);
        write_uleb(out, counter.count);
        place = counter.place;
    }
    write_uleb(out, 0);
    return out;
}

static void test_writes_what_plain_numbers_give(void) {
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < ROUNDS; round++) {
        g_autoptr(GArray) counters = random_counters(random);
        g_autoptr(GString) expected = write_plainly(counters);
        g_autoptr(GString) out = g_string_new(NULL);
        CounterWriter list = counter_writer_of(out);
        for (guint i = 0; i < counters->len; i++)
            counter_writer_add(&list, g_array_index(counters, Counter, i).place,
                               g_array_index(counters, Counter, i).count);
        counter_writer_end(&list);
        g_assert_cmpmem(out->str, out->len, expected->str, expected->len);
    }
}

/* The copy has no spare byte, so that a sanitizer sees any read past its end. */
static void check_reading(Bytes bytes, uint32_t limit) {
    g_autofree uint8_t *copy = g_memdup2(bytes.data, bytes.size);
    CounterReader list = counter_reader_of((Bytes){copy, bytes.size}, limit);
    Reader plain = reader_of(bytes);
    for (uint32_t end = 0, step; (step = reader_at_most(&plain, limit - end)) > 0;) {
        uint64_t count = reader_uleb(&plain);
        if (plain.failed)
            break;
        g_assert_true(counter_reader_next(&list));
        end += step;
        g_assert_cmpuint(list.place + 1, ==, end);
        g_assert_cmpuint(list.count, ==, count);
    }
    g_assert_false(counter_reader_next(&list));
    g_assert_cmpint(list.reader.failed, ==, plain.failed);
    g_assert_cmpuint(list.reader.offset, ==, plain.offset);
}

static void test_reads_what_plain_numbers_give(void) {
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    for (int round = 0; round < ROUNDS; round++) {
        g_autoptr(GArray) counters = random_counters(random);
        g_autoptr(GString) out = write_plainly(counters);
        check_reading(bytes_written(out), PROFILE_PLACE_LIMIT);
        for (guint i = 0; i < counters->len; i += 37)
            check_reading(bytes_written(out), (uint32_t)g_array_index(counters, Counter, i).place);
        size_t anywhere = (size_t)g_rand_int_range(random, 0, (int)out->len);
        check_reading((Bytes){bytes_written(out).data, anywhere}, PROFILE_PLACE_LIMIT);
        out->str[anywhere] = (char)(round % 2 ? g_rand_int(random) : 0);
        check_reading(bytes_written(out), PROFILE_PLACE_LIMIT);
    }
}

static void test_model_gives_the_counts_back(void) {
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    for (int round = 0; round < ROUNDS; round++) {
        g_autoptr(GArray) counters = random_counters(random);
        g_autoptr(GString) first = write_plainly(counters);
        g_autoptr(CountModel) model = count_model_new(bytes_written(first));
        g_autoptr(GArray) others = random_counters(random);
        g_autoptr(GString) second = write_plainly(round % 8 ? others : counters);
        write_string(second, "the bitmap and the sites");
        g_autoptr(GBytes) shrunk = count_model_shrink(model, bytes_written(second));
        g_autoptr(GBytes) counts = count_model_expand(model, bytes_of(shrunk));
        g_assert_nonnull(counts);
        g_assert_true(bytes_equal(bytes_of(counts), bytes_written(second)));
    }
}

/* Bundles hold this form, so it may never change. */
static void test_model_keeps_its_format(void) {
    static const uint8_t model_counts[] = {1, 5, 1, 5, 1, 7, 2, 5, 0};
    static const uint8_t counts[] = {1, 9, 1, 9, 2, 9, 1, 5, 3, 0x80, 1, 0, 0, 0};
    static const uint8_t shrunk[] = {5, 2, 0x0b, 4, 4, 0x93, 0x03, 9, 0x80, 1, 0, 0};
    g_autoptr(CountModel) model = count_model_new((Bytes){model_counts, sizeof model_counts});
    g_autoptr(GBytes) written = count_model_shrink(model, (Bytes){counts, sizeof counts});
    g_assert_cmpmem(bytes_of(written).data, bytes_of(written).size, shrunk, sizeof shrunk);
    g_autoptr(GBytes) read = count_model_expand(model, (Bytes){shrunk, sizeof shrunk});
    g_assert_cmpmem(bytes_of(read).data, bytes_of(read).size, counts, sizeof counts);
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/counter-list/write", test_writes_what_plain_numbers_give);
    g_test_add_func("/counter-list/read", test_reads_what_plain_numbers_give);
    g_test_add_func("/count-model/round-trip", test_model_gives_the_counts_back);
    g_test_add_func("/count-model/format", test_model_keeps_its_format);
    return g_test_run();
}
