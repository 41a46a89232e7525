/* Several modules can hold the same function, such as an inline function from a shared header. An
 * indexed profile has one record for each pair of name and function hash, so those are summed here.
 *
 * - All records are sorted by name hash, then by function hash. Both sorts are stable, so among the
 *   records of one function the earlier input comes first, and the result is the same in every run.
 * - Records with the same name and different function hashes are different functions.
 * - The first record of a function fixes its numbers of counters, bitmap bytes and value sites. The
 *   parts of a later record that do not fit are left out, and a Problem says so.
 * - A function with a single record borrows its counters from the input. Only shared functions are
 *   copied, so joining one large module allocates little. */
#include "shared/profile/join.h"

#include "shared/base/order.h"
#include "shared/job/problem.h"
#include "shared/profile/names.h"
#include "shared/profile/radix_sort.h"
#include "shared/profile/values.h"

#include <inttypes.h>

enum {
    REPORT_LIMIT = 20, /* functions named for one kind of problem */
};

/* One record of one input, in the few bytes that get sorted. The key is the name's hash with its
 * bits reversed; the payload has the input in its upper half and the record in its lower. */
typedef Keyed Key;

typedef struct {
    const ReduceInput *inputs;
    const Bytes **names; /* of each input */
    Joined *joined;
    GPtrArray *problems;
    size_t clashes;
} Join;

static uint64_t reverse_bits(uint64_t bits) {
    static const uint64_t masks[] = {0x5555555555555555, 0x3333333333333333, 0x0f0f0f0f0f0f0f0f};
    for (unsigned i = 0; i < G_N_ELEMENTS(masks); i++)
        bits = ((bits & masks[i]) << (1U << i)) | ((bits >> (1U << i)) & masks[i]);
    return GUINT64_SWAP_LE_BE(bits);
}

static uint32_t input_of(const Key *key) {
    return (uint32_t)(key->payload >> 32);
}

static FunctionRecord record_of(const Join *join, const Key *key) {
    return module_record(counter_sum_module(join->inputs[input_of(key)].sum),
                         (uint32_t)key->payload);
}

static int compare_keys(const void *a, const void *b, void *join) {
    const Key *left = a;
    const Key *right = b;
    if (left->key != right->key)
        return ORDER(left->key, right->key);
    uint64_t left_hash = record_of(join, left).function_hash;
    uint64_t right_hash = record_of(join, right).function_hash;
    return compare_u64(&left_hash, &right_hash);
}

static GArray *sorted_keys(Join *join, size_t count) {
    GArray *keys = g_array_new(FALSE, FALSE, sizeof(Key));
    for (uint64_t input = 0; input < count; input++) {
        const Module *module = counter_sum_module(join->inputs[input].sum);
        for (uint32_t i = 0; i < module_info(module)->shape.records; i++) {
            Key key = {reverse_bits(module_record(module, i).name_hash), input << 32 | i};
            g_array_append_val(keys, key);
        }
    }
    /* Both sorts are stable, so earlier inputs stay first. */
    Key *all = (Key *)keys->data;
    radix_sort(all, keys->len);
    for (guint first = 0, end = 0; first < keys->len; first = end) {
        while (end < keys->len && all[end].key == all[first].key)
            end++;
        if (end - first > 1)
            g_qsort_with_data(&all[first], (int)(end - first), sizeof(Key), compare_keys, join);
    }
    return keys;
}

static Function function_of(const Join *join, const Key *key) {
    const CounterSum *sum = join->inputs[input_of(key)].sum;
    FunctionRecord record = record_of(join, key);
    Function function = {
        .name_hash = record.name_hash,
        .function_hash = record.function_hash,
        .name = join->names[input_of(key)][(uint32_t)key->payload],
        .counters = counter_sum_counters(sum) + record.first_counter,
        .bitmap = counter_sum_bitmap(sum) + record.first_bitmap_byte,
        .sites = counter_sum_sites(sum) + record.first_site,
        .counter_count = record.counter_count,
        .bitmap_size = record.bitmap_size,
    };
    memcpy(function.site_counts, record.site_counts, sizeof function.site_counts);
    return function;
}

static void prefetch_function(const Join *join, const Key *key) {
    module_prefetch_record(counter_sum_module(join->inputs[input_of(key)].sum),
                           (uint32_t)key->payload);
    __builtin_prefetch(&join->names[input_of(key)][(uint32_t)key->payload]);
}

static void *own_zeros(Joined *joined, size_t count, size_t size) {
    if (count == 0)
        return NULL;
    void *memory = g_malloc0_n(count, size);
    g_ptr_array_add(joined->owned_memory, memory);
    return memory;
}

/* The writable sum of a function that has several records. */
typedef struct {
    uint64_t *counters;
    uint8_t *bitmap;
    GArray **sites;
} Total;

/* Returns what had to be left out, or NULL. As in LLVM, the parts before it still count. */
static const char *add_function(Total *total, const Function *first, const Function *added) {
    if (added->counter_count != first->counter_count)
        return "counters";
    for (uint32_t i = 0; i < added->counter_count; i++)
        total->counters[i] = saturating_add(total->counters[i], added->counters[i]);
    if (added->bitmap_size != first->bitmap_size)
        return "MC/DC bitmap bytes";
    for (uint32_t i = 0; i < added->bitmap_size; i++)
        total->bitmap[i] |= added->bitmap[i];

    const char *left_out = NULL;
    size_t to = 0;
    size_t from = 0;
    for (ValueKind kind = 0; kind < VALUE_KINDS; kind++) {
        if (added->site_counts[kind] != first->site_counts[kind])
            left_out = "value sites";
        else
            for (size_t i = 0; i < first->site_counts[kind]; i++)
                site_add_site(&total->sites[to + i], added->sites[from + i], 1);
        to += first->site_counts[kind];
        from += added->site_counts[kind];
    }
    return left_out;
}

static void report_clash(Join *join, const Key *kept, const Key *lost, const char *what) {
    if (++join->clashes > REPORT_LIMIT)
        return;
    Function function = function_of(join, kept);
    g_autofree char *name = name_text(function.name);
    g_ptr_array_add(join->problems,
                    problem_new(PROBLEM_COUNTER_CLASH,
                                "function %s has one hash but different numbers of %s in %s and in "
                                "%s; those of the second are left out",
                                name, what, join->inputs[input_of(kept)].path,
                                join->inputs[input_of(lost)].path));
}

static void sum_records(Join *join, Function *function, const Key *keys, size_t count) {
    size_t sites = 0;
    for (ValueKind kind = 0; kind < VALUE_KINDS; kind++)
        sites += function->site_counts[kind];
    Total total = {
        own_zeros(join->joined, function->counter_count, sizeof(uint64_t)),
        own_zeros(join->joined, function->bitmap_size, 1),
        own_zeros(join->joined, sites, sizeof(GArray *)),
    };
    for (size_t i = 0; i < count; i++) {
        Function added = function_of(join, &keys[i]);
        const char *left_out = add_function(&total, function, &added);
        if (left_out)
            report_clash(join, &keys[0], &keys[i], left_out);
    }
    for (size_t i = 0; i < sites; i++)
        if (total.sites[i])
            g_ptr_array_add(join->joined->owned_sites, total.sites[i]);
    function->counters = total.counters;
    function->bitmap = total.bitmap;
    function->sites = total.sites;
}

static void report_more(GPtrArray *problems, ProblemKind kind, size_t count, const char *what) {
    if (count > REPORT_LIMIT)
        g_ptr_array_add(problems, problem_new(kind, "%zu more %s", count - REPORT_LIMIT, what));
}

Joined *join_functions(const ReduceInput *inputs, size_t count, GPtrArray *problems) {
    g_autofree const Bytes **names = g_new(const Bytes *, count);
    for (size_t i = 0; i < count; i++)
        names[i] = module_names(counter_sum_module(inputs[i].sum), NULL);
    Joined *joined = g_new0(Joined, 1);
    Join join = {inputs, names, joined, problems, 0};
    g_autoptr(GArray) sorted = sorted_keys(&join, count);
    joined->functions = g_array_sized_new(FALSE, FALSE, sizeof(Function), sorted->len);
    joined->owned_memory = g_ptr_array_new_with_free_func(g_free);
    joined->owned_sites = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);

    const Key *keys = (const Key *)sorted->data;
    for (guint first = 0, end = 0; first < sorted->len; first = end) {
        prefetch_function(&join, &keys[MIN(first + PREFETCH_DISTANCE, sorted->len - 1)]);
        end++;
        while (end < sorted->len && compare_keys(&keys[first], &keys[end], &join) == 0)
            end++;
        Function function = function_of(&join, &keys[first]);
        if (end - first > 1)
            sum_records(&join, &function, &keys[first], end - first);
        g_array_append_val(joined->functions, function);
    }
    report_more(problems, PROBLEM_COUNTER_CLASH, join.clashes, "records clash in the same way");
    return joined;
}

void joined_free(Joined *joined) {
    g_array_unref(joined->functions);
    g_ptr_array_unref(joined->owned_memory);
    g_ptr_array_unref(joined->owned_sites);
    g_free(joined);
}

guint functions_name_end(const GArray *functions, guint first) {
    const Function *all = (const Function *)functions->data;
    guint end = first + 1;
    while (end < functions->len && all[end].name_hash == all[first].name_hash)
        end++;
    return end;
}

static uint64_t largest_count(const Function *function) {
    uint64_t largest = 0;
    for (uint32_t i = 0; i < function->counter_count; i++)
        largest = MAX(largest, function->counters[i]);
    return largest;
}

static bool has_run(const Function *function) {
    for (uint32_t i = 0; i < function->bitmap_size; i++)
        if (function->bitmap[i])
            return true;
    return largest_count(function) > 0;
}

void joined_drop_unrun(Joined *joined) {
    Function *all = (Function *)joined->functions->data;
    guint kept = 0;
    for (guint first = 0, end; first < joined->functions->len; first = end) {
        end = functions_name_end(joined->functions, first);
        bool ran = false;
        for (guint i = first; i < end && !ran; i++)
            ran = has_run(&all[i]);
        for (guint i = first; i < end && ran; i++)
            all[kept++] = all[i];
    }
    g_array_set_size(joined->functions, kept);
}

Problem *absurd_count_problem(Bytes name, uint64_t count) {
    g_autofree char *text = name_text(name);
    return problem_new(PROBLEM_ABSURD_COUNTER,
                       "function %s has a count of %" PRIu64 "%s, which no run can reach: "
                       "something overwrote its counters",
                       text, count, count == UINT64_MAX ? " (the sum was saturated)" : "");
}

void joined_report_absurd(const Joined *joined, GPtrArray *problems) {
    size_t found = 0;
    for (guint i = 0; i < joined->functions->len; i++) {
        const Function *function = &g_array_index(joined->functions, Function, i);
        functions_prefetch(joined->functions, i, false);
        uint64_t largest = largest_count(function);
        if (largest > ABSURD_COUNT && ++found <= REPORT_LIMIT)
            g_ptr_array_add(problems, absurd_count_problem(function->name, largest));
    }
    report_more(problems, PROBLEM_ABSURD_COUNTER, found, "functions have absurd counts");
}
