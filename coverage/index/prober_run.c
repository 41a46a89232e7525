#include "coverage/index/hit_set.h"
#include "coverage/index/prober_programs.h"

/* A place in the list of counters that counter_sum.h describes. */
typedef struct {
    Reader reader;
    uint64_t place; /* UINT64_MAX at the end */
    uint64_t count;
} Cursor;

static inline void cursor_advance(Cursor *cursor) {
    do {
        uint64_t step = reader_uleb(&cursor->reader);
        cursor->place = step ? cursor->place + step : UINT64_MAX;
        cursor->count = step ? reader_uleb(&cursor->reader) : 1;
    } while (cursor->count == 0);
}

static inline void mark(uint8_t *bits, size_t probe, bool reached) {
    bits[probe / 8] |= (uint8_t)(reached << (probe % 8));
}

/* Takes the cursor by value, since records may share counters. */
static void run_program(const Prober *prober, const Program *program, Cursor cursor,
                        uint64_t *slots, uint8_t *bits) {
    memset(slots, 0, (1 + (size_t)program->counter_count) * sizeof *slots);
    for (; cursor.place - program->first_counter < program->counter_count;
         cursor_advance(&cursor)) {
        size_t slot = 1 + cursor.place - program->first_counter;
        slots[slot] = cursor.count;
        mark(bits, program->first_probe + slot, true);
    }
    for (uint32_t i = 0; i < program->step_count; i++) {
        Step step = g_array_index(prober->steps, Step, program->first_step + i);
        size_t slot = 1 + (size_t)program->counter_count + i;
        slots[slot] = step_result(step, slots);
        mark(bits, program->first_probe + slot, slots[slot] != 0);
    }
}

GBytes *prober_hit_set(const Prober *prober, Bytes counts) {
    size_t size = hit_set_size(prober->probes);
    g_autofree uint8_t *bits = g_malloc0(size + 1);
    g_autofree uint64_t *slots = g_new(uint64_t, prober->most_slots + 1);
    Cursor cursor = {reader_of(counts), UINT64_MAX, 0};
    cursor_advance(&cursor);
    for (guint i = 0; i < prober->programs->len; i++) {
        const Program *program = &g_array_index(prober->programs, Program, i);
        while (cursor.place < program->first_counter)
            cursor_advance(&cursor);
        if (cursor.place - program->first_counter >= program->counter_count)
            continue;
        mark(bits, program->first_probe, true);
        if (program->is_mapped)
            run_program(prober, program, cursor, slots, bits);
    }
    return hit_set_encode((Bytes){bits, size});
}
