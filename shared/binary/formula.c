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

/* ---- Without a formula ---- */

/* `values`, `pending` and `is_met` each have room for all the expressions. */
typedef struct {
    const Expression *expressions;
    Bytes counters;
    uint64_t *values;
    Term *pending;
    bool *is_met; /* its value is zero until its operands are known */
} Evaluator;

static inline bool is_new(const Evaluator *evaluator, Term term) {
    return term.kind >= TERM_DIFFERENCE && !evaluator->is_met[term.index];
}

static inline uint64_t known_value(const Evaluator *evaluator, Term term) {
    if (term.kind >= TERM_DIFFERENCE)
        return evaluator->values[term.index];
    Reader reader = reader_of(evaluator->counters);
    reader_take(&reader, (uint64_t)term.index * sizeof(uint64_t));
    return term.kind == TERM_COUNTER ? reader_u64(&reader) : 0;
}

/* The walk is that of formula_slot. */
static void evaluate(const Evaluator *evaluator, Term term) {
    evaluator->pending[0] = term;
    for (size_t depth = 1; depth > 0;) {
        Term top = evaluator->pending[depth - 1];
        Expression operands = evaluator->expressions[top.index];
        evaluator->is_met[top.index] = true;
        if (is_new(evaluator, operands.left)) {
            evaluator->pending[depth++] = operands.left;
        } else if (is_new(evaluator, operands.right)) {
            evaluator->pending[depth++] = operands.right;
        } else {
            uint64_t left = known_value(evaluator, operands.left);
            uint64_t right = known_value(evaluator, operands.right);
            evaluator->values[top.index] =
                top.kind == TERM_DIFFERENCE ? left - right : left + right;
            depth--;
        }
    }
}

static inline uint64_t value_of(const Evaluator *evaluator, Term term) {
    if (is_new(evaluator, term))
        evaluate(evaluator, term);
    return known_value(evaluator, term);
}

/* A report evaluates each function once, so it does not pay to list the steps first. The
 * evaluator's room follows the counts, in one allocation. */
uint64_t *mapped_function_counts(const MappedFunction *function, Bytes counters) {
    size_t regions = function->regions->len;
    size_t expressions = function->expressions->len;
    uint64_t *counts = g_malloc((2 * regions * sizeof *counts) +
                                (expressions * (sizeof *counts + sizeof(Term) + sizeof(bool))) + 1);
    Evaluator evaluator = {.expressions = (const Expression *)function->expressions->data,
                           .counters = counters,
                           .values = counts + (2 * regions)};
    evaluator.pending = (Term *)(evaluator.values + expressions);
    evaluator.is_met = (bool *)(evaluator.pending + expressions);
    memset(evaluator.values, 0, expressions * sizeof *counts);
    memset(evaluator.is_met, 0, expressions);
    for (size_t i = 0; i < regions; i++) {
        const Region *region = &g_array_index(function->regions, Region, i);
        counts[i] = value_of(&evaluator, region->count);
        counts[regions + i] = value_of(&evaluator, region->false_count);
    }
    return counts;
}
