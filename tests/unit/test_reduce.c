/* Random counts go the whole way, from a process's encoding through workers' and the coordinator's
 * sums to an indexed profile, and must come out as in a model that is one table of numbers. */
#include "shared/base/writer.h"
#include "shared/job/problem.h"
#include "shared/profile/indexed_reader.h"
#include "shared/profile/reduce.h"
#include "tests/unit/synthetic_module.h"

#include <inttypes.h>

enum {
    SEEDS = 40,
    MODULES = 3,
    WORKERS = 3,
    PROCESSES = 12,
    MOST_FUNCTIONS = 40,
};

#define LARGEST_COUNT (UINT64_MAX - 2)

typedef enum {
    NO_FAULT,
    DELTA_LOST,
    DELTA_REPEATED,
    COUNTER_MISPLACED,
    BIT_FLIPPED,
    VALUE_CHANGED,
    FAULTS,
} Fault;

/* "name/hash/what" -> its number, for all that is not zero. */
typedef GHashTable Model;

static Model *model_new(void) {
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
}

static uint64_t *model_cell(Model *model, const FunctionRecord *record, char part, size_t index,
                            uint64_t value) {
    char *key = g_strdup_printf("%" PRIx64 "/%" PRIx64 "/%c%zu/%" PRIu64, record->name_hash,
                                record->function_hash, part, index, value);
    uint64_t *known = g_hash_table_lookup(model, key);
    uint64_t *cell = known ? g_memdup2(known, sizeof *known) : g_new0(uint64_t, 1);
    g_hash_table_insert(model, key, cell);
    return cell;
}

static void add_up_to(uint64_t *cell, uint64_t count, uint64_t limit) {
    *cell = (uint64_t)MIN((unsigned __int128)*cell + count, limit);
}

static bool models_equal(Model *a, Model *b) {
    GHashTableIter each;
    gpointer key;
    gpointer number;
    for (g_hash_table_iter_init(&each, a); g_hash_table_iter_next(&each, &key, &number);) {
        const uint64_t *other = g_hash_table_lookup(b, key);
        if (!other || *other != *(uint64_t *)number)
            return false;
    }
    return g_hash_table_size(a) == g_hash_table_size(b);
}

static uint32_t below(GRand *dice, uint32_t limit) {
    return (uint32_t)g_rand_int_range(dice, 0, (gint32)limit);
}

/* Of every width, so that some sums saturate. */
static uint64_t random_count(GRand *dice) {
    uint64_t bits = (uint64_t)g_rand_int(dice) << 32 | g_rand_int(dice);
    return (bits >> (below(dice, 8) ? below(dice, 64) : 0)) | 1;
}

/* Modules share names. A function's sizes follow from its hash, so that none clash. */
static Module *random_module(GRand *dice) {
    FunctionRecord records[MOST_FUNCTIONS];
    size_t count = 1 + below(dice, MOST_FUNCTIONS);
    for (size_t i = 0; i < count; i++) {
        uint32_t hash = (uint32_t)(2 * i) + below(dice, 2);
        records[i] = (FunctionRecord){.function_hash = hash,
                                      .counter_count = 1 + (hash * 7 % 19),
                                      .bitmap_size = hash % 3,
                                      .site_counts = {hash % 2, hash % 5 / 2, hash % 7 / 6}};
    }
    return synthetic_module_of("f", PROFILE_IR, records, count);
}

/* One of the three lists of counter_sum.h. */
typedef struct {
    GString *out;
    uint64_t next;
} List;

static void step_to(List *list, uint64_t place) {
    write_uleb(list->out, place + 1 - list->next);
    list->next = place + 1;
}

static void run_function(GRand *dice, const FunctionRecord *record, List lists[static 3],
                         Model *model, Fault fault) {
    for (uint32_t i = 0; i < record->counter_count; i += 1 + below(dice, 4)) {
        uint64_t count = random_count(dice);
        add_up_to(model_cell(model, record, 'c', i, 0), count, LARGEST_COUNT);
        bool misplaced =
            fault == COUNTER_MISPLACED && i > 0 && lists[0].next < record->first_counter + i;
        step_to(&lists[0], record->first_counter + i - misplaced);
        write_uleb(lists[0].out, count);
    }
    for (uint32_t i = 0; i < record->bitmap_size; i++) {
        uint64_t bit = 1U << below(dice, 7);
        *model_cell(model, record, 'b', i, 0) |= bit;
        step_to(&lists[1], record->first_bitmap_byte + i);
        write_uleb(lists[1].out, fault == BIT_FLIPPED ? bit ^ 0x80 : bit);
    }
    for (uint32_t i = 0; i < record_site_count(record); i++) {
        uint32_t values = below(dice, 5);
        step_to(&lists[2], record->first_site + i);
        write_uleb(lists[2].out, values);
        for (; values > 0; values--) {
            uint64_t value = below(dice, 6) * UINT64_C(0x2222222222222222);
            uint64_t count = random_count(dice);
            add_up_to(model_cell(model, record, 's', i, value), count, UINT64_MAX);
            write_uleb(lists[2].out, value + (fault == VALUE_CHANGED));
            write_uleb(lists[2].out, count);
        }
    }
}

static void run_process(GRand *dice, CounterSum *sum, Model *model, Fault fault) {
    const Module *module = counter_sum_module(sum);
    List lists[3] = {{g_string_new(NULL), 0}, {g_string_new(NULL), 0}, {g_string_new(NULL), 0}};
    for (uint32_t i = 0; i < module_info(module)->shape.records; i++) {
        FunctionRecord record = module_record(module, i);
        *model_cell(model, &record, 'n', 0, 0) = record.counter_count;
        if (below(dice, 3) == 0)
            run_function(dice, &record, lists, model, fault);
    }
    g_autoptr(GString) counts = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) {
        write_bytes(counts, bytes_written(lists[i].out));
        write_uleb(counts, 0);
        g_string_free(lists[i].out, TRUE);
    }
    g_assert_true(counter_sum_add(sum, bytes_written(counts), NULL));
}

static CounterSum *run_module(GRand *dice, Model *model, Fault fault) {
    g_autoptr(Module) module = random_module(dice);
    g_autoptr(Module) received = module_decode(module_encoding(module), NULL);
    g_autoptr(CounterSum) pending = counter_sum_new(module);
    CounterSum *total = counter_sum_new(received);
    for (int worker = 0; worker < WORKERS; worker++) {
        for (int process = 0; process < PROCESSES / WORKERS; process++)
            run_process(dice, pending, model, worker == 0 ? fault : NO_FAULT);
        g_autoptr(GBytes) delta = counter_sum_encode(pending);
        int arrivals = worker > 0 ? 1 : 1 - (fault == DELTA_LOST) + (fault == DELTA_REPEATED);
        for (; arrivals > 0; arrivals--)
            g_assert_true(counter_sum_add(total, bytes_of(delta), NULL));
        counter_sum_clear(pending);
    }
    return total;
}

static GBytes *reduce(const ReduceInput *inputs, size_t count) {
    g_autoptr(GPtrArray) problems = problem_array_new();
    char *data = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&data, &size);
    g_assert_true(reduce_write(inputs, count, &(ReduceOptions){0}, out, problems, NULL));
    fclose(out);
    return g_bytes_new_take(data, size);
}

static void read_sites(Model *model, const IndexedFunction *function) {
    size_t site = 0;
    for (ValueKind kind = 0; kind < VALUE_KINDS; kind++) {
        Reader pairs = reader_of(function->values.values[kind]);
        for (size_t i = 0; i < function->values.site_sizes[kind].size; i++, site++) {
            uint64_t last = UINT64_MAX;
            for (size_t left = function->values.site_sizes[kind].data[i]; left > 0; left--) {
                uint64_t *cell =
                    model_cell(model, &function->record, 's', site, reader_u64(&pairs));
                g_assert_cmpuint(*cell, ==, 0);
                *cell = reader_u64(&pairs);
                g_assert_cmpuint(*cell, <=, last);
                last = *cell;
            }
        }
    }
}

static void read_words(Model *model, const FunctionRecord *record, char part, Bytes words) {
    Reader reader = reader_of(words);
    for (size_t i = 0; reader_left(&reader) > 0; i++) {
        uint64_t word = reader_u64(&reader);
        if (word)
            *model_cell(model, record, part, i, 0) = word;
    }
}

/* As LLVM finds a name: through the header, the table and one bucket. */
static bool can_look_up(Bytes file, uint64_t name_hash) {
    Reader reader = reader_of(file);
    reader_seek(&reader, 4 * sizeof(uint64_t));
    reader_seek(&reader, reader_u64(&reader));
    uint64_t buckets = reader_u64(&reader);
    reader_take_array(&reader, 1 + (name_hash & (buckets - 1)), sizeof(uint64_t));
    reader_seek(&reader, reader_u64(&reader));
    for (uint16_t left = reader_u16(&reader); left > 0; left--) {
        if (reader_u64(&reader) == name_hash)
            return true;
        uint64_t name_size = reader_u64(&reader);
        reader_take(&reader, name_size + reader_u64(&reader));
    }
    return false;
}

static Model *read_model(Bytes file) {
    IndexedProfile profile;
    g_assert_true(indexed_read(file, &profile, NULL));
    Model *model = model_new();
    for (IndexedWalk walk = indexed_walk(&profile); indexed_walk_next(&walk);) {
        const FunctionRecord *record = &walk.function.record;
        g_assert_true(can_look_up(file, record->name_hash));
        *model_cell(model, record, 'n', 0, 0) += record->counter_count;
        read_words(model, record, 'c', walk.function.counters);
        read_words(model, record, 'b', walk.function.bitmap);
        read_sites(model, &walk.function);
    }
    return model;
}

static bool job_matches_model(guint32 seed, Fault fault) {
    g_test_message("seed %u, fault %d", seed, fault);
    g_autoptr(GRand) dice = g_rand_new_with_seed(seed);
    g_autoptr(GHashTable) expected = model_new();
    ReduceInput inputs[MODULES];
    ReduceInput reversed[MODULES];
    for (size_t i = 0; i < MODULES; i++)
        inputs[i] = reversed[MODULES - 1 - i] =
            (ReduceInput){.sum = run_module(dice, expected, fault), .path = "module"};
    g_autoptr(GBytes) file = reduce(inputs, MODULES);
    g_autoptr(GBytes) from_reversed = reduce(reversed, MODULES);
    g_assert_true(g_bytes_equal(file, from_reversed));
    for (size_t i = 0; i < MODULES; i++)
        counter_sum_free((CounterSum *)inputs[i].sum);
    g_autoptr(GHashTable) found = read_model(bytes_of(file));
    return models_equal(expected, found);
}

static void test_matches_model(void) {
    for (guint32 seed = 1; seed <= SEEDS; seed++)
        g_assert_true(job_matches_model(seed, NO_FAULT));
}

static void test_planted_faults_are_noticed(void) {
    for (Fault fault = NO_FAULT + 1; fault < FAULTS; fault++)
        g_assert_false(job_matches_model(1, fault));
}

static void test_nothing_to_reduce(void) {
    g_autoptr(GBytes) file = reduce(NULL, 0);
    g_autoptr(GHashTable) found = read_model(bytes_of(file));
    g_assert_cmpuint(g_hash_table_size(found), ==, 0);
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/reduce/matches-model", test_matches_model);
    g_test_add_func("/reduce/planted-faults-are-noticed", test_planted_faults_are_noticed);
    g_test_add_func("/reduce/nothing-to-reduce", test_nothing_to_reduce);
    return g_test_run();
}
