#include "worker/reuse/count_model.h"

#include "shared/base/writer.h"
#include "shared/profile/format.h"

enum {
    GUESS_LATEST,   /* of its class */
    GUESS_PREVIOUS, /* the count of the counter before it */
    GUESS_EARLIER,  /* what its class had before the latest */
    GUESS_NONE,
};

#define NO_MORE UINT64_MAX

typedef struct {
    uint64_t latest;
    uint64_t earlier;
} Class;

typedef struct {
    uint32_t end; /* one more than its place */
    uint32_t class;
} Counter;

struct CountModel {
    GArray *counters;
    GArray *classes; /* as they start. The first is for the counters that the model lacks */
};

CountModel *count_model_new(Bytes counts) {
    CountModel *model = g_new(CountModel, 1);
    *model = (CountModel){g_array_new(FALSE, FALSE, sizeof(Counter)),
                          g_array_set_size(g_array_new(FALSE, TRUE, sizeof(Class)), 1)};
    g_autoptr(GHashTable) classes = g_hash_table_new(NULL, NULL); /* by count */
    Reader reader = reader_of(counts);
    for (uint32_t end = 0, step; (step = reader_at_most(&reader, PROFILE_PLACE_LIMIT - end)) > 0;) {
        uint64_t count = reader_uleb(&reader);
        Counter counter = {end += step,
                           GPOINTER_TO_UINT(g_hash_table_lookup(classes, hash_key(count)))};
        if (!counter.class) {
            counter.class = model->classes->len;
            g_array_append_val(model->classes, ((Class){.latest = count}));
            g_hash_table_insert(classes, hash_key(count), GUINT_TO_POINTER(counter.class));
        }
        g_array_append_val(model->counters, counter);
    }
    return model;
}

void count_model_free(CountModel *model) {
    g_array_unref(model->counters);
    g_array_unref(model->classes);
    g_free(model);
}

static Class *starting_classes(const CountModel *model) {
    return g_memdup2(model->classes->data, model->classes->len * sizeof(Class));
}

static inline void learn(Class *class, uint64_t count) {
    class->earlier = count == class->latest ? class->earlier : class->latest;
    class->latest = count;
}

static inline unsigned best_guess(const Class *class, uint64_t previous, uint64_t count) {
    unsigned guess = count == class->earlier ? GUESS_EARLIER : GUESS_NONE;
    guess = count == previous ? GUESS_PREVIOUS : guess;
    return count == class->latest ? GUESS_LATEST : guess;
}

GBytes *count_model_shrink(const CountModel *model, Bytes counts) {
    const Counter *counters = (const Counter *)model->counters->data;
    size_t known = model->counters->len;
    g_autofree Class *classes = starting_classes(model);
    g_autofree uint8_t *is_set = g_malloc0((known / 8) + 1);
    g_autofree uint8_t *guesses = g_malloc0((counts.size / 8) + 1);
    g_autoptr(GString) steps = g_string_new(NULL);
    g_autoptr(GString) unguessed = g_string_sized_new(counts.size);
    Reader reader = reader_of(counts);
    size_t set = 0;
    for (uint64_t end = 0, other_end = 0, previous = 0, next = 0, step;
         (step = reader_uleb(&reader)) > 0; set++) {
        uint64_t count = reader_uleb(&reader);
        for (end += step; next < known && counters[next].end < end;)
            next++;
        Class *class = classes;
        if (next < known && counters[next].end == end) {
            class += counters[next].class;
            is_set[next / 8] |= (uint8_t)(1U << (next % 8));
        } else {
            write_uleb(steps, end - other_end);
            other_end = end;
        }
        unsigned guess = best_guess(class, previous, count);
        guesses[set / 4] |= (uint8_t)(guess << (set % 4 * 2));
        if (guess == GUESS_NONE)
            write_uleb(unguessed, count);
        learn(class, previous = count);
    }
    GString *out = g_string_sized_new(counts.size);
    write_uleb(out, set);
    write_uleb(out, steps->len);
    write_bytes(out, (Bytes){is_set, (known + 7) / 8});
    write_bytes(out, bytes_written(steps));
    write_bytes(out, (Bytes){guesses, (set + 3) / 4});
    write_bytes(out, bytes_written(unguessed));
    write_bytes(out, reader_take(&reader, reader_left(&reader)));
    return g_string_free_to_bytes(out);
}

static inline uint64_t next_other(Reader *steps, uint64_t end) {
    return reader_left(steps) > 0 ? end + reader_at_most(steps, PROFILE_PLACE_LIMIT) : NO_MORE;
}

/* Nearly every step takes one byte, and every count up to three. A branch on the length of the
 * count would be mispredicted a third of the time. */
static inline void write_pair(GString *out, uint64_t step, uint64_t count) {
    if (G_UNLIKELY(step >= 1 << 7 || count >= 1 << 21)) {
        write_uleb(out, step);
        write_uleb(out, count);
        return;
    }
    uint64_t has_second = count >= 1 << 7;
    uint64_t has_third = count >= 1 << 14;
    uint64_t digits = (count & 0x7f) | (count << 1 & 0x7f00) | (count << 2 & 0x7f0000);
    write_number(out, step | (digits | has_second << 7 | has_third << 15) << 8,
                 2 + has_second + has_third);
}

GBytes *count_model_expand(const CountModel *model, Bytes shrunk) {
    const Counter *counters = (const Counter *)model->counters->data;
    size_t known = model->counters->len;
    Reader reader = reader_of(shrunk);
    size_t set = reader_at_most(&reader, PROFILE_PLACE_LIMIT);
    uint64_t steps_size = reader_uleb(&reader);
    const uint8_t *is_set = reader_take(&reader, (known + 7) / 8).data;
    Reader steps = reader_of(reader_take(&reader, steps_size));
    const uint8_t *guesses = reader_take(&reader, (set + 3) / 4).data;
    if (reader.failed)
        return NULL;
    g_autofree Class *classes = starting_classes(model);
    g_autoptr(GString) out = g_string_sized_new(set * 4);
    uint64_t other_end = next_other(&steps, 0);
    for (uint64_t i = 0, written_end = 0, previous = 0, next = 0; i < set; i++) {
        while (next < known && !(is_set[next / 8] & (1U << (next % 8))))
            next++;
        Class *class = classes;
        uint64_t end = other_end;
        if (next < known && counters[next].end < other_end) {
            class += counters[next].class;
            end = counters[next++].end;
        } else {
            other_end = next_other(&steps, other_end);
        }
        if (end == NO_MORE || end <= written_end)
            return NULL;
        unsigned guess = guesses[i / 4] >> (i % 4 * 2) & 3;
        const uint64_t guessed[] = {class->latest, previous, class->earlier};
        learn(class, previous = guess == GUESS_NONE ? reader_uleb(&reader) : guessed[guess]);
        write_pair(out, end - written_end, previous);
        written_end = end;
    }
    write_uleb(out, 0);
    write_bytes(out, reader_take(&reader, reader_left(&reader)));
    return reader.failed || steps.failed ? NULL : g_string_free_to_bytes(g_steal_pointer(&out));
}
