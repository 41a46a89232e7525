/* Moving counts to a later build, against the counts that the later build itself would give. */
#include "shared/base/writer.h"
#include "worker/reuse/moves.h"

enum {
    ROUNDS = 500,
    FUNCTIONS = 40,
    MOST_COUNTERS = 12,
    MOST_PLACES = FUNCTIONS * (MOST_COUNTERS + 200),
};

/* Now and then it leaves places that no function uses, enough of them for a longer step. */
static void give_places(GRand *random, Layout *layout) {
    ProfileShape *shape = &layout->shape;
    *shape = (ProfileShape){.records = FUNCTIONS};
    for (size_t i = 0; i < FUNCTIONS; i++) {
        FunctionRecord *record = &layout->functions[i].record;
        shape->counters += g_rand_int_range(random, 0, 10) ? 0 : g_rand_int_range(random, 1, 200);
        record->first_counter = shape->counters;
        record->first_bitmap_byte = shape->bitmap_bytes;
        shape->counters += record->counter_count;
        shape->bitmap_bytes += record->bitmap_size;
        record->first_site = shape->sites;
        shape->sites += record_site_count(record);
    }
}

static void swap_some(GRand *random, LayoutFunction *functions) {
    for (int left = g_rand_int_range(random, 0, 4); left > 0; left--) {
        LayoutFunction *a = &functions[g_rand_int_range(random, 0, FUNCTIONS)];
        LayoutFunction *b = &functions[g_rand_int_range(random, 0, FUNCTIONS)];
        LayoutFunction first = *a;
        *a = *b;
        *b = first;
    }
}

/* A site's value is the number of its pairs, which follow from that. */
static void write_list(GString *out, const uint64_t *values, size_t size, bool of_sites) {
    for (size_t place = 0, end = 0; place < size; place++) {
        if (values[place] == 0)
            continue;
        write_uleb(out, place + 1 - end);
        write_uleb(out, values[place]);
        for (uint64_t i = 0; of_sites && i < 2 * values[place]; i++)
            write_uleb(out, values[place] << (7 * i));
        end = place + 1;
    }
    write_uleb(out, 0);
}

/* A function's counts depend on its name and the seed alone, so on no layout. Every third function
 * has not run. */
static bool has_run(uint64_t name, uint32_t seed) {
    return (name + seed) % 3 != 0;
}

static GString *counts_in(const Layout *layout, uint32_t seed) {
    g_autofree uint64_t *counters = g_new0(uint64_t, MOST_PLACES);
    g_autofree uint64_t *bitmap = g_new0(uint64_t, MOST_PLACES);
    g_autofree uint64_t *sites = g_new0(uint64_t, MOST_PLACES);
    for (size_t i = 0; i < FUNCTIONS; i++) {
        const FunctionRecord *record = &layout->functions[i].record;
        if (!has_run(record->name_hash, seed))
            continue;
        g_autoptr(GRand) random = g_rand_new_with_seed(seed + (uint32_t)record->name_hash);
        for (uint32_t k = 0; k < record->counter_count; k++)
            if (k == 0 || g_rand_boolean(random))
                counters[record->first_counter + k] = (g_rand_int(random) >> (k * 2 + 8)) + 1;
        for (uint32_t k = 0; k < record->bitmap_size; k++)
            bitmap[record->first_bitmap_byte + k] = g_rand_int(random) & UINT8_MAX;
        for (uint32_t k = 0; k < record_site_count(record); k++)
            sites[record->first_site + k] = g_rand_int(random) % 4;
    }
    GString *out = g_string_new(NULL);
    write_list(out, counters, layout->shape.counters, false);
    write_list(out, bitmap, layout->shape.bitmap_bytes, false);
    write_list(out, sites, layout->shape.sites, true);
    return out;
}

static void check_seed(uint32_t seed) {
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    LayoutFunction before[FUNCTIONS] = {0};
    for (size_t i = 0; i < FUNCTIONS; i++)
        before[i].record =
            (FunctionRecord){.name_hash = i + 1,
                             .counter_count = (uint32_t)g_rand_int_range(random, 1, MOST_COUNTERS),
                             .bitmap_size = (uint32_t)g_rand_int_range(random, 0, 3),
                             .site_counts = {(uint16_t)g_rand_int_range(random, 0, 3)}};
    LayoutFunction after[FUNCTIONS];
    memcpy(after, before, sizeof after);
    swap_some(random, after);
    uint32_t edited = (uint32_t)g_rand_int_range(random, 0, FUNCTIONS);
    after[edited].fingerprint.code++;
    after[edited].record.counter_count += seed % 2;
    Layout earlier = {.functions = before};
    Layout later = {.functions = after};
    give_places(random, &earlier);
    give_places(random, &later);

    g_autoptr(Moves) moves = moves_new(&earlier, &later);
    g_autoptr(GString) counts = counts_in(&earlier, seed);
    Change change;
    g_autoptr(GBytes) moved = moves_apply(moves, bytes_written(counts), &change);
    if (has_run(after[edited].record.name_hash, seed)) {
        g_assert_null(moved);
        g_assert_cmpint(change.kind, ==, CHANGE_CODE);
        g_assert_cmpuint(change.function, ==, edited);
        return;
    }
    g_autoptr(GString) expected = counts_in(&later, seed);
    g_assert_nonnull(moved);
    g_assert_cmpmem(bytes_of(moved).data, bytes_of(moved).size, expected->str, expected->len);

    g_string_truncate(counts, (size_t)g_rand_int_range(random, 0, (int)counts->len));
    g_assert_null(moves_apply(moves, bytes_written(counts), &change));
    g_assert_cmpint(change.kind, ==, CHANGE_MALFORMED);
}

static void test_counts_follow_their_functions(void) {
    for (uint32_t seed = 0; seed < ROUNDS; seed++)
        check_seed(seed);
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/moves/counts-follow-their-functions", test_counts_follow_their_functions);
    return g_test_run();
}
