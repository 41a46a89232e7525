#include "shared/profile/indexed_summary.h"

#include "shared/base/writer.h"
#include "shared/profile/indexed_format.h"
#include "shared/profile/radix_sort.h"

#define CONTEXT_SENSITIVE_HASH (UINT64_C(1) << 60)

enum {
    CUTOFF_SCALE = 1000000
};

static const uint64_t cutoffs[] = {10000,  100000, 200000, 300000, 400000, 500000, 600000, 700000,
                                   800000, 900000, 950000, 990000, 999000, 999900, 999990, 999999};

/* In the order of the file. */
typedef enum {
    FUNCTIONS,
    COUNTERS,
    LARGEST_ENTRY,
    LARGEST,
    LARGEST_INNER,
    TOTAL,
    FIELDS,
} Field;

static void add_function(uint64_t fields[static FIELDS], GArray *counts, const Function *function,
                         unsigned version) {
    fields[FUNCTIONS]++;
    for (uint32_t i = 0; i < function->counter_count; i++) {
        uint64_t count = MIN(function->counters[i], indexed_largest_count(version));
        if (count == UINT64_MAX)
            continue; /* to the versions that can hold it, it means "unknown" */
        Field largest = i == 0 ? LARGEST_ENTRY : LARGEST_INNER;
        fields[largest] = MAX(fields[largest], count);
        fields[LARGEST] = MAX(fields[LARGEST], count);
        fields[TOTAL] += count;
        fields[COUNTERS]++;
        if (count > 0)
            g_array_append_val(counts, ((Keyed){.key = count}));
    }
}

/* For each cutoff: the least count among the largest ones that make up that share of the total, and
 * how many those are. Equal counts are taken together. */
static void write_cutoffs(GString *out, GArray *counts, uint64_t total) {
    Keyed *rising = (Keyed *)counts->data;
    radix_sort(rising, counts->len);
    guint left = counts->len;
    uint64_t reached = 0;
    uint64_t least = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(cutoffs); i++) {
        uint64_t goal = (uint64_t)((unsigned __int128)total * cutoffs[i] / CUTOFF_SCALE);
        while (left > 0 && (reached < goal || rising[left - 1].key == least)) {
            least = rising[--left].key;
            reached += least;
        }
        write_u64(out, cutoffs[i]);
        write_u64(out, least);
        write_u64(out, counts->len - left);
    }
}

void indexed_summary_write(GString *out, const GArray *functions, unsigned version,
                           bool context_sensitive) {
    uint64_t fields[FIELDS] = {0};
    g_autoptr(GArray) counts = g_array_new(FALSE, FALSE, sizeof(Keyed));
    for (guint i = 0; i < functions->len; i++) {
        const Function *function = &g_array_index(functions, Function, i);
        functions_prefetch(functions, i, false);
        if (((function->function_hash & CONTEXT_SENSITIVE_HASH) != 0) == context_sensitive)
            add_function(fields, counts, function, version);
    }
    write_u64(out, FIELDS);
    write_u64(out, G_N_ELEMENTS(cutoffs));
    for (Field field = 0; field < FIELDS; field++)
        write_u64(out, fields[field]);
    write_cutoffs(out, counts, fields[TOTAL]);
}
