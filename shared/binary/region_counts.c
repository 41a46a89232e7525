#include "shared/binary/region_counts.h"

#include "shared/reader.h"

/* A sum and a difference may share their operands, so it is those that are remembered. */
typedef struct {
    bool begun;
    uint64_t left;
    uint64_t right;
} Operands;

typedef struct {
    const Expression *expressions;
    Operands *operands;
    Bytes counters;
    GArray *pending; /* a stack of expressions' indexes: a large switch nests thousands deep */
} Evaluation;

static uint64_t known_value(const Evaluation *evaluation, Term term) {
    if (term.kind == TERM_ZERO)
        return 0;
    if (term.kind == TERM_COUNTER) {
        Reader reader = reader_of(evaluation->counters);
        reader_take_array(&reader, term.index, sizeof(uint64_t));
        return reader_u64(&reader);
    }
    const Operands *operands = &evaluation->operands[term.index];
    return term.kind == TERM_SUM ? operands->left + operands->right
                                 : operands->left - operands->right;
}

static bool begin(Evaluation *evaluation, Term term) {
    if (term.kind < TERM_DIFFERENCE || evaluation->operands[term.index].begun)
        return false;
    evaluation->operands[term.index].begun = true;
    g_array_append_val(evaluation->pending, term.index);
    return true;
}

static uint64_t evaluate(Evaluation *evaluation, Term term) {
    GArray *pending = evaluation->pending;
    for (begin(evaluation, term); pending->len > 0;) {
        uint32_t index = g_array_index(pending, uint32_t, pending->len - 1);
        const Expression *expression = &evaluation->expressions[index];
        if (begin(evaluation, expression->left) || begin(evaluation, expression->right))
            continue;
        evaluation->operands[index] = (Operands){true, known_value(evaluation, expression->left),
                                                 known_value(evaluation, expression->right)};
        g_array_set_size(pending, pending->len - 1);
    }
    return known_value(evaluation, term);
}

uint64_t *mapped_function_counts(const MappedFunction *function, Bytes counters) {
    g_autofree Operands *operands = g_new0(Operands, function->expressions->len);
    g_autoptr(GArray) pending = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    Evaluation evaluation = {(const Expression *)function->expressions->data, operands, counters,
                             pending};
    uint64_t *counts = g_new(uint64_t, function->regions->len);
    for (guint i = 0; i < function->regions->len; i++)
        counts[i] = evaluate(&evaluation, g_array_index(function->regions, Region, i).count);
    return counts;
}
