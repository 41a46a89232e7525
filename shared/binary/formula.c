#include "shared/binary/formula.h"

/* In place of an expression's slot, which is never that of zero. */
#define UNVISITED 0
#define VISITING UINT32_MAX

Formula formula_of(const MappedFunction *function, uint32_t counter_count) {
    return (Formula){
        .function = function,
        .counter_count = counter_count,
        .steps = g_array_new(FALSE, FALSE, sizeof(Step)),
        .expression_slots = g_new0(uint32_t, function->expressions->len),
        .pending = g_array_new(FALSE, FALSE, sizeof(Term)),
    };
}

void formula_clear(Formula *formula) {
    g_array_unref(formula->steps);
    g_free(formula->expression_slots);
    g_array_unref(formula->pending);
}

/* Returns whether the term is an expression that had not been met. */
static bool visit(Formula *formula, Term term) {
    if (term.kind < TERM_DIFFERENCE || formula->expression_slots[term.index] != UNVISITED)
        return false;
    formula->expression_slots[term.index] = VISITING;
    g_array_append_val(formula->pending, term);
    return true;
}

static uint32_t visited_slot(const Formula *formula, Term term) {
    if (term.kind == TERM_ZERO)
        return 0;
    if (term.kind == TERM_COUNTER)
        return term.index < formula->counter_count ? 1 + term.index : 0;
    uint32_t slot = formula->expression_slots[term.index];
    return slot == VISITING ? 0 : slot;
}

/* Without recursion: the sum after a generated switch is as deep as that has cases. */
uint32_t formula_slot(Formula *formula, Term term) {
    GArray *pending = formula->pending;
    for (visit(formula, term); pending->len > 0;) {
        Term top = g_array_index(pending, Term, pending->len - 1);
        Expression operands = g_array_index(formula->function->expressions, Expression, top.index);
        if (visit(formula, operands.left) || visit(formula, operands.right))
            continue;
        Step step = {visited_slot(formula, operands.left), visited_slot(formula, operands.right),
                     top.kind == TERM_DIFFERENCE};
        formula->expression_slots[top.index] = 1 + formula->counter_count + formula->steps->len;
        g_array_append_val(formula->steps, step);
        g_array_set_size(pending, pending->len - 1);
    }
    return visited_slot(formula, term);
}

uint64_t *mapped_function_counts(const MappedFunction *function, Bytes counters) {
    g_auto(Formula) formula = formula_of(function, (uint32_t)(counters.size / sizeof(uint64_t)));
    size_t first_result = 1 + (size_t)formula.counter_count;
    g_autofree uint64_t *slots = g_new0(uint64_t, first_result + function->expressions->len);
    Reader reader = reader_of(counters);
    for (size_t slot = 1; slot < first_result; slot++)
        slots[slot] = reader_u64(&reader);

    guint regions = function->regions->len;
    uint64_t *counts = g_new(uint64_t, 2 * (size_t)regions);
    for (guint i = 0, done = 0; i < regions; i++) {
        const Region *region = &g_array_index(function->regions, Region, i);
        uint32_t slot = formula_slot(&formula, region->count);
        uint32_t false_slot = formula_slot(&formula, region->false_count);
        for (; done < formula.steps->len; done++)
            slots[first_result + done] =
                step_result(g_array_index(formula.steps, Step, done), slots);
        counts[i] = slots[slot];
        counts[regions + i] = slots[false_slot];
    }
    return counts;
}
