#include "worker/reuse/count_model.h"

#include "shared/profile/counter_list.h"
#include "shared/profile/format.h"

enum {
    GUESS_LATEST,   /* of its class */
    GUESS_PREVIOUS, /* the count of the counter before it */
    GUESS_EARLIER,  /* what its class had before the latest */
    GUESS_NONE,
};

#define NO_MORE UINT64_MAX

/* The last two different counts of each class. In one array of pairs, the compiler would store each
 * pair as a vector, which the next counter of that class then has to wait for. */
typedef struct {
    uint64_t *latest;
    uint64_t *earlier;
} History;

typedef struct {
    uint32_t end; /* one more than its place */
    uint32_t class;
} Counter;

struct CountModel {
    GArray *counters;
    GArray *classes; /* the count of each. The first is for the counters that the model lacks */
};

CountModel *count_model_new(Bytes counts) {
    CountModel *model = g_new(CountModel, 1);
    *model = (CountModel){g_array_new(FALSE, FALSE, sizeof(Counter)),
                          g_array_set_size(g_array_new(FALSE, TRUE, sizeof(uint64_t)), 1)};
    g_autoptr(GHashTable) classes = g_hash_table_new(NULL, NULL); /* by count */
    for (CounterReader list = counter_reader_of(counts, PROFILE_PLACE_LIMIT);
         counter_reader_next(&list);) {
        uint64_t count = list.count;
        Counter counter = {(uint32_t)list.place + 1,
                           GPOINTER_TO_UINT(g_hash_table_lookup(classes, hash_key(count)))};
        if (!counter.class) {
            counter.class = model->classes->len;
            g_array_append_val(model->classes, count);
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

static History history_new(const CountModel *model) {
    return (History){g_memdup2(model->classes->data, model->classes->len * sizeof(uint64_t)),
                     g_new0(uint64_t, model->classes->len)};
}

static inline void history_clear(History *history) {
    g_free(history->latest);
    g_free(history->earlier);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(History, history_clear)

/* The compiler would make a branch of `?:`, and these conditions follow no pattern. */
static inline uint64_t choose(bool condition, uint64_t if_true, uint64_t if_false) {
    return if_false ^ ((if_true ^ if_false) & -(uint64_t)condition);
}

static inline void learn(History history, uint32_t class, uint64_t count) {
    uint64_t latest = history.latest[class];
    history.earlier[class] = choose(count == latest, history.earlier[class], latest);
    history.latest[class] = count;
}

/* ---- Shrinking ---- */

static inline unsigned best_guess(History history, uint32_t class, uint64_t previous,
                                  uint64_t count) {
    return (unsigned)__builtin_ctz(
        (count == history.latest[class]) << GUESS_LATEST | (count == previous) << GUESS_PREVIOUS |
        (count == history.earlier[class]) << GUESS_EARLIER | 1 << GUESS_NONE);
}

GBytes *count_model_shrink(const CountModel *model, Bytes counts) {
    const Counter *counters = (const Counter *)model->counters->data;
    size_t known = model->counters->len;
    size_t most_set = counts.size / 2;
    g_auto(History) history = history_new(model);
    g_autofree uint8_t *is_set = g_malloc0((known / 8) + 1);
    g_autofree uint8_t *guesses = g_malloc0((most_set / 4) + 1);
    g_autofree uint64_t *unguessed = g_new(uint64_t, most_set + 1);
    g_autoptr(GString) steps = g_string_new(NULL);
    CounterReader list = counter_reader_of(counts, PROFILE_PLACE_LIMIT);
    size_t set = 0;
    size_t unguessed_count = 0;
    for (uint64_t other_end = 0, previous = 0, next = 0; counter_reader_next(&list); set++) {
        uint64_t end = list.place + 1;
        while (next < known && counters[next].end < end)
            next++;
        uint32_t class = 0;
        if (next < known && counters[next].end == end) {
            class = counters[next].class;
            is_set[next / 8] |= (uint8_t)(1U << (next % 8));
            next++;
        } else {
            write_uleb(steps, end - other_end);
            other_end = end;
        }
        unsigned guess = best_guess(history, class, previous, list.count);
        guesses[set / 4] |= (uint8_t)(guess << (set % 4 * 2));
        unguessed[unguessed_count] = list.count;
        unguessed_count += guess == GUESS_NONE;
        learn(history, class, previous = list.count);
    }
    Reader rest = list.reader;
    GString *out = g_string_sized_new(counts.size);
    write_uleb(out, set);
    write_uleb(out, steps->len);
    write_bytes(out, (Bytes){is_set, (known + 7) / 8});
    write_bytes(out, bytes_written(steps));
    write_bytes(out, (Bytes){guesses, (set + 3) / 4});
    for (size_t i = 0; i < unguessed_count; i++)
        write_uleb(out, unguessed[i]);
    write_bytes(out, reader_take(&rest, reader_left(&rest)));
    return g_string_free_to_bytes(out);
}

/* ---- Expanding, in three passes that each have few branches ---- */

static inline uint64_t next_other(Reader *steps, uint64_t end) {
    return reader_left(steps) > 0 ? end + reader_at_most(steps, PROFILE_PLACE_LIMIT) : NO_MORE;
}

/* Merges the model's counters that are set with the others. Fails unless they come to `count`. */
static bool read_places(const CountModel *model, Bytes is_set, Reader steps, Counter *set,
                        size_t count) {
    const Counter *counters = (const Counter *)model->counters->data;
    const Counter *set_end = set + count;
    uint64_t other = next_other(&steps, 0);
    for (Reader words = reader_of(is_set); reader_left(&words) > 0;) {
        size_t first = words.offset * 8;
        uint64_t bits = reader_number(&words, MIN(reader_left(&words), sizeof bits));
        for (; bits; bits &= bits - 1) {
            size_t known = first + (unsigned)__builtin_ctzll(bits);
            if (known >= model->counters->len)
                return false;
            for (; other < counters[known].end && set < set_end; other = next_other(&steps, other))
                *set++ = (Counter){(uint32_t)other, 0};
            if (set == set_end)
                return false;
            *set++ = counters[known];
        }
    }
    for (; other <= PROFILE_PLACE_LIMIT && set < set_end; other = next_other(&steps, other))
        *set++ = (Counter){(uint32_t)other, 0};
    return set == set_end && other == NO_MORE && !steps.failed;
}

/* The result has one number more than was read. */
static uint64_t *read_unguessed(Reader *reader, Bytes guesses) {
    G_STATIC_ASSERT(GUESS_NONE == 3);
    size_t count = 0;
    for (Reader words = reader_of(guesses); reader_left(&words) > 0;) {
        uint64_t bits = reader_number(&words, MIN(reader_left(&words), sizeof bits));
        count += (size_t)__builtin_popcountll(bits & bits >> 1 & 0x5555555555555555);
    }
    uint64_t *unguessed = g_new(uint64_t, count + 1);
    Reader local = *reader;
    for (size_t i = 0; i < count; i++)
        unguessed[i] = reader_uleb(&local);
    unguessed[count] = 0;
    *reader = local;
    return unguessed;
}

/* Fails unless the places rise. */
static bool write_counters(GString *out, const CountModel *model, const Counter *set, size_t count,
                           const uint8_t *guesses, const uint64_t *unguessed) {
    g_auto(History) history = history_new(model);
    CounterWriter list = counter_writer_of(out);
    uint64_t previous = 0;
    for (size_t i = 0; i < count; i++) {
        if (set[i].end <= list.place + 1)
            return false;
        uint32_t class = set[i].class;
        unsigned guess = guesses[i / 4] >> (i % 4 * 2) & 3;
        previous = choose(guess & 1, choose(guess & 2, *unguessed, previous),
                          choose(guess & 2, history.earlier[class], history.latest[class]));
        unguessed += guess == GUESS_NONE;
        learn(history, class, previous);
        counter_writer_add(&list, set[i].end - 1, previous);
    }
    counter_writer_end(&list);
    return true;
}

GBytes *count_model_expand(const CountModel *model, Bytes shrunk) {
    Reader reader = reader_of(shrunk);
    size_t count = reader_at_most(&reader, PROFILE_PLACE_LIMIT);
    uint64_t steps_size = reader_uleb(&reader);
    Bytes is_set = reader_take(&reader, ((size_t)model->counters->len + 7) / 8);
    Reader steps = reader_of(reader_take(&reader, steps_size));
    Bytes guesses = reader_take(&reader, (count + 3) / 4);
    g_autofree uint64_t *unguessed = read_unguessed(&reader, guesses);
    if (reader.failed)
        return NULL;
    g_autofree Counter *set = g_new(Counter, count + 1);
    g_autoptr(GString) out = g_string_sized_new(count * 3);
    if (!read_places(model, is_set, steps, set, count) ||
        !write_counters(out, model, set, count, guesses.data, unguessed))
        return NULL;
    write_bytes(out, reader_take(&reader, reader_left(&reader)));
    return g_string_free_to_bytes(g_steal_pointer(&out));
}
