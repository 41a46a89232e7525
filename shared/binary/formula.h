/* A function's expressions as a list of additions and subtractions, which gives the counts of its
 * regions from its counters. A function's values lie in slots: zero, then its counters, then the
 * result of each step. */
#pragma once

#include "shared/binary/coverage_mapping.h"

typedef struct {
    uint32_t left; /* earlier slots */
    uint32_t right;
    bool subtracts;
} Step;

static inline uint64_t step_result(Step step, const uint64_t *slots) {
    return step.subtracts ? slots[step.left] - slots[step.right]
                          : slots[step.left] + slots[step.right];
}

typedef struct {
    const MappedFunction *function;
    uint32_t counter_count;
    GArray *steps;              /* of Step: those that the terms asked for so far need */
    uint32_t *expression_slots; /* one for each of the function's expressions */
    GArray *pending;            /* of Term */
} Formula;

Formula formula_of(const MappedFunction *function, uint32_t counter_count); /* borrows function */
void formula_clear(Formula *formula);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Formula, formula_clear)

/* The slot of one of the function's terms; adds the steps that lead to it. A counter past
 * `counter_count` is zero, as is an expression where it depends on itself. */
uint32_t formula_slot(Formula *formula, Term term);

/* How often each of the function's regions ran, given its counters in an indexed profile. As
 * many counts follow, of how often each region was false as a branch. The caller frees them. */
uint64_t *mapped_function_counts(const MappedFunction *function, Bytes counters);
