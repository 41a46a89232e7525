/* Indexed profiles that are damaged, and modules that cannot be written into one as they are. */
#include "shared/job/problem.h"
#include "shared/profile/indexed_reader.h"
#include "shared/profile/reduce.h"
#include "tests/unit/checks.h"
#include "tests/unit/synthetic_module.h"

typedef struct {
    GPtrArray *sums;
    GArray *inputs;
    GPtrArray *problems;
    ReduceOptions options;
    char *file;
    size_t size;
    GError *error;
} Rig;

static void set_up(Rig *rig, const void *unused G_GNUC_UNUSED) {
    rig->sums = g_ptr_array_new_with_free_func((GDestroyNotify)counter_sum_free);
    rig->inputs = g_array_new(FALSE, FALSE, sizeof(ReduceInput));
    rig->problems = g_ptr_array_new_with_free_func(message_free);
}

static void tear_down(Rig *rig, const void *unused G_GNUC_UNUSED) {
    g_assert_no_error(rig->error);
    g_ptr_array_unref(rig->sums);
    g_array_unref(rig->inputs);
    g_ptr_array_unref(rig->problems);
    free(rig->file);
}

/* Takes the module over. */
static void add(Rig *rig, const char *path, Module *module, Bytes counts) {
    CounterSum *sum = counter_sum_new(module);
    module_unref(module);
    g_assert_true(counter_sum_add(sum, counts, NULL));
    g_ptr_array_add(rig->sums, sum);
    g_array_append_val(rig->inputs, ((ReduceInput){.sum = sum, .path = path}));
}

static bool reduce(Rig *rig) {
    free(rig->file);
    g_ptr_array_set_size(rig->problems, 0);
    FILE *out = open_memstream(&rig->file, &rig->size);
    bool written = reduce_write((ReduceInput *)rig->inputs->data, rig->inputs->len, &rig->options,
                                out, rig->problems, &rig->error);
    fclose(out);
    return written;
}

static bool read_back(Rig *rig, IndexedProfile *profile) {
    return indexed_read((Bytes){(uint8_t *)rig->file, rig->size}, profile, &rig->error);
}

static IndexedFunction only_function(Rig *rig) {
    IndexedProfile profile;
    g_assert_true(read_back(rig, &profile));
    IndexedWalk walk = indexed_walk(&profile);
    g_assert_true(indexed_walk_next(&walk));
    IndexedFunction function = walk.function;
    g_assert_false(indexed_walk_next(&walk));
    return function;
}

static uint64_t first_word(Bytes words) {
    Reader reader = reader_of(words);
    return reader_u64(&reader);
}

static void assert_only_problem(const Rig *rig, Severity severity, const char *kind,
                                const char *message) {
    g_assert_cmpuint(rig->problems->len, ==, 1);
    const Problem *problem = rig->problems->pdata[0];
    g_assert_cmpint(problem->severity, ==, severity);
    g_assert_cmpstr(problem->kind, ==, kind);
    assert_matches(problem->message, message);
}

static Module *one_function(const char *prefix, FunctionRecord record) {
    record.counter_count = 1;
    return synthetic_module_of(prefix, PROFILE_IR, &record, 1);
}

#define RAN_TWICE LITERAL("\1\2\0\0\0")

/* ---- Reading ---- */

static void test_every_cut_is_named(Rig *rig, const void *unused G_GNUC_UNUSED) {
    add(rig, "cc", one_function("f", (FunctionRecord){0}), RAN_TWICE);
    for (rig->options.indexed_version = 7; rig->options.indexed_version <= INDEXED_NEWEST;
         rig->options.indexed_version++) {
        g_assert_true(reduce(rig));
        g_assert_cmpuint(first_word(only_function(rig).counters), ==, 2);
        for (size_t size = 1; size < rig->size; size++) {
            g_autofree uint8_t *cut = g_memdup2(rig->file, size);
            g_autoptr(GError) error = NULL;
            g_assert_false(indexed_read((Bytes){cut, size}, &(IndexedProfile){0}, &error));
            g_assert_error(error, PROFILE_ERROR, PROFILE_TRUNCATED);
        }
    }
}

static void test_damage_is_named(Rig *rig, const void *unused G_GNUC_UNUSED) {
    add(rig, "cc", one_function("f", (FunctionRecord){0}), RAN_TWICE);
    g_assert_true(reduce(rig));
    uint8_t *file = (uint8_t *)rig->file;
    IndexedFunction function = only_function(rig);
    uint8_t *name = (uint8_t *)function.name.data;
    uint8_t *counters = (uint8_t *)function.counters.data;
    uint8_t *table = file + first_word((Bytes){file + 32, 8});
    const char *records = "the records of function 1 of 1 are damaged";
    const struct {
        uint8_t *place;
        uint8_t byte;
        const char *message;
    } damages[] = {
        {file, 0, "it is not an indexed profile (wrong magic number)"},
        {file + 8, 6, "it has indexed version 6, and covfarm reads versions 7 to 14 *"},
        {file + 8, 99, "it has indexed version 99, and covfarm reads versions 7 to 14 *"},
        {file + 12, 1, "*unknown flags*"},
        {file + 24, 1, "its header is damaged"}, /* another hash function */
        {file + 33, 0, "its header is damaged"}, /* the table lies within the header */
        {name, 'g', "function name 1 of 1 is damaged"},
        {name - 26, 0, records},     /* an empty bucket */
        {name - 16, 0, records},     /* an empty name */
        {name - 1, 1, records},      /* records that outgrow the file */
        {counters - 4, 1, records},  /* 2^32 + 1 counters */
        {counters + 16, 9, records}, /* the size of the values */
        {name - 26, 2, "it holds more functions than the 1 that its table counts"},
        {table + 8, 0, "it holds more functions than the 0 that its table counts"},
        {table + 8, 2, "the records of function 2 of 2 are damaged"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(damages); i++) {
        uint8_t sound = *damages[i].place;
        *damages[i].place = damages[i].byte;
        g_assert_false(read_back(rig, &(IndexedProfile){0}));
        assert_refused(rig->error, damages[i].message);
        *damages[i].place = sound;
    }
}

/* ---- Writing ---- */

static Module *with_names(Module *sound, Bytes names, Bytes vtable_names) {
    ModuleInfo info = *module_info(sound);
    info.names = names.size ? names : info.names;
    info.vtable_names = vtable_names;
    FunctionRecord record = module_record(sound, 0);
    Module *module = module_new(&info, &record, NULL);
    module_unref(sound);
    return module;
}

#define DAMAGED_NAMES LITERAL("\5\3zip")

static void test_damaged_names_cost_only_their_module(Rig *rig, const void *unused G_GNUC_UNUSED) {
    add(rig, "ld", with_names(one_function("g", (FunctionRecord){0}), DAMAGED_NAMES, (Bytes){0}),
        RAN_TWICE);
    g_assert_false(reduce(rig));
    assert_refused(rig->error, "the function names of every module are damaged");
    g_assert_cmpuint(rig->size, ==, 0);

    add(rig, "cc", one_function("f", (FunctionRecord){0}), RAN_TWICE);
    g_assert_true(reduce(rig));
    assert_only_problem(rig, SEVERITY__LOSS, "inconsistent-profile",
                        "the profile of ld is left out: its function names are damaged *");
    assert_bytes(only_function(rig).name, LITERAL("f0"));
}

static void test_damaged_vtable_names(Rig *rig, const void *unused G_GNUC_UNUSED) {
    add(rig, "cc", with_names(one_function("f", (FunctionRecord){0}), (Bytes){0}, DAMAGED_NAMES),
        RAN_TWICE);
    rig->options.keep_vtable_names = true;
    g_assert_true(reduce(rig));
    assert_only_problem(rig, SEVERITY__LOSS, "inconsistent-profile",
                        "the vtable names of cc are damaged");
    g_assert_cmpuint(first_word(only_function(rig).counters), ==, 2);
}

typedef struct {
    FunctionRecord other;
    const char *message;
} Clash;

static const Clash bitmap_clash = {
    {.bitmap_size = 1},
    "function f0 has one hash but different numbers of MC/DC bitmap bytes in *"};
static const Clash site_clash = {
    {.site_counts = {1}}, "function f0 has one hash but different numbers of value sites in *"};

static void test_counters_outlast_a_later_clash(Rig *rig, const void *data) {
    const Clash *clash = data;
    add(rig, "cc", one_function("f", (FunctionRecord){0}), RAN_TWICE);
    add(rig, "ld", one_function("f", clash->other), RAN_TWICE);
    g_assert_true(reduce(rig));
    assert_only_problem(rig, SEVERITY__WARNING, "counter-clash", clash->message);
    g_assert_cmpuint(first_word(only_function(rig).counters), ==, 4);
}

static void test_sparse_keeps_a_bitmap(Rig *rig, const void *unused G_GNUC_UNUSED) {
    add(rig, "cc", one_function("f", (FunctionRecord){.bitmap_size = 1}), LITERAL("\0\1\4\0\0"));
    add(rig, "ld", one_function("g", (FunctionRecord){.bitmap_size = 1}), LITERAL("\0\0\0"));
    rig->options.sparse = true;
    g_assert_true(reduce(rig));
    assert_bytes(only_function(rig).name, LITERAL("f0"));
    g_assert_cmpuint(first_word(only_function(rig).bitmap), ==, 4);
}

static void test_large_profile_is_whole(Rig *rig, const void *unused G_GNUC_UNUSED) {
    enum {
        FUNCTIONS = 10000
    };
    g_autofree uint32_t *sizes = g_new(uint32_t, FUNCTIONS);
    for (size_t i = 0; i < FUNCTIONS; i++)
        sizes[i] = 1;
    add(rig, "cc", synthetic_module("f", sizes, FUNCTIONS), RAN_TWICE);
    g_assert_true(reduce(rig));
    IndexedProfile profile;
    g_assert_true(read_back(rig, &profile));
    size_t functions = 0;
    for (IndexedWalk walk = indexed_walk(&profile); indexed_walk_next(&walk); functions++)
        g_assert_cmpuint(first_word(walk.function.counters), ==,
                         bytes_equal(walk.function.name, LITERAL("f0")) ? 2 : 0);
    g_assert_cmpuint(functions, ==, FUNCTIONS);
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
#define ADD(path, test, data) g_test_add(path, Rig, data, set_up, test, tear_down)
    ADD("/indexed/every-cut", test_every_cut_is_named, NULL);
    ADD("/indexed/damage", test_damage_is_named, NULL);
    ADD("/indexed/damaged-names", test_damaged_names_cost_only_their_module, NULL);
    ADD("/indexed/damaged-vtable-names", test_damaged_vtable_names, NULL);
    ADD("/indexed/bitmap-clash", test_counters_outlast_a_later_clash, &bitmap_clash);
    ADD("/indexed/site-clash", test_counters_outlast_a_later_clash, &site_clash);
    ADD("/indexed/sparse", test_sparse_keeps_a_bitmap, NULL);
    ADD("/indexed/large", test_large_profile_is_whole, NULL);
    return g_test_run();
}
