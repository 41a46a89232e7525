/* The functions of several modules as one list, with those that they share summed. */
#pragma once

#include "shared/job/problem.h"
#include "shared/profile/reduce.h"

typedef struct {
    uint64_t name_hash;
    uint64_t function_hash;
    Bytes name;
    const uint64_t *counters;
    const uint8_t *bitmap;
    GArray *const *sites;
    uint32_t counter_count;
    uint32_t bitmap_size;
    uint16_t site_counts[VALUE_KINDS];
} Function;

typedef struct {
    /* Of Function, by function hash within a name. Names are ordered by the reversed bits of their
     * hashes, so that those of one bucket are neighbours in a hash table of any size. */
    GArray *functions;

    /* The sums of shared functions. All else is borrowed from the inputs. */
    GPtrArray *owned_memory;
    GPtrArray *owned_sites;
} Joined;

/* The inputs' names must be sound. Where records of one function disagree in their sizes, the
 * earlier input stands, and a Problem says so. */
Joined *join_functions(const ReduceInput *inputs, size_t count, GPtrArray *problems);
void joined_free(Joined *joined);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Joined, joined_free)

/* Drops each name none of whose functions ran. */
void joined_drop_unrun(Joined *joined);

/* A billion increments a second take over two years to get here. */
#define ABSURD_COUNT (UINT64_C(1) << 56)

Problem *absurd_count_problem(Bytes name, uint64_t count);

/* Adds such a Problem for each function with a count above that. */
void joined_report_absurd(const Joined *joined, GPtrArray *problems);

/* Where the run of functions that have the name of the one at `first` ends. */
guint functions_name_end(const GArray *functions, guint first);

enum {
    PREFETCH_DISTANCE = 16
};

/* In the order of hashes, names and counters lie all over memory. A pass that is at `current` asks
 * for those that it will soon need. */
static inline void functions_prefetch(const GArray *functions, guint current, bool names) {
    const Function *soon =
        &g_array_index(functions, Function, MIN(current + PREFETCH_DISTANCE, functions->len - 1));
    __builtin_prefetch(soon->counters);
    for (size_t offset = 0; names && offset < soon->name.size; offset += 64)
        __builtin_prefetch(soon->name.data + offset);
}
