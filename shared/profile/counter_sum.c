#include "shared/profile/counter_sum.h"

#include "shared/base/writer.h"
#include "shared/profile/raw_values.h"
#include "shared/profile/values.h"

/* Counters are skipped, scanned and cleared in blocks of one cache line. */
enum {
    BLOCK = 8,
    BLOCK_SIZE = BLOCK * sizeof(uint64_t),
};

struct CounterSum {
    Module *module;
    ProfileShape shape;
    size_t blocks;
    uint64_t *counters; /* a whole number of blocks */
    bool *touched;      /* for each block, whether it may hold anything but zeros */
    uint8_t *bitmap;
    GArray **sites;
};

CounterSum *counter_sum_new(Module *module) {
    CounterSum *sum = g_new0(CounterSum, 1);
    sum->module = module_ref(module);
    sum->shape = module_info(module)->shape;
    sum->blocks = (sum->shape.counters / BLOCK) + 1;
    sum->counters = g_malloc0_n(sum->blocks, BLOCK_SIZE);
    sum->touched = g_new0(bool, sum->blocks);
    sum->bitmap = g_malloc0((size_t)sum->shape.bitmap_bytes + 1);
    sum->sites = g_new0(GArray *, (size_t)sum->shape.sites + 1);
    return sum;
}

static void clear_sites(CounterSum *sum) {
    for (size_t i = 0; i < sum->shape.sites; i++)
        g_clear_pointer(&sum->sites[i], g_array_unref);
}

void counter_sum_free(CounterSum *sum) {
    if (!sum)
        return;
    clear_sites(sum);
    g_free(sum->sites);
    g_free(sum->bitmap);
    g_free(sum->touched);
    g_free(sum->counters);
    module_unref(sum->module);
    g_free(sum);
}

void counter_sum_clear(CounterSum *sum) {
    for (size_t block = 0; block < sum->blocks; block++)
        if (sum->touched[block])
            memset(&sum->counters[block * BLOCK], 0, BLOCK_SIZE);
    memset(sum->touched, 0, sum->blocks);
    memset(sum->bitmap, 0, sum->shape.bitmap_bytes);
    clear_sites(sum);
}

Module *counter_sum_module(const CounterSum *sum) {
    return sum->module;
}

const uint64_t *counter_sum_counters(const CounterSum *sum) {
    return sum->counters;
}

const uint8_t *counter_sum_bitmap(const CounterSum *sum) {
    return sum->bitmap;
}

GArray *const *counter_sum_sites(const CounterSum *sum) {
    return sum->sites;
}

static inline void add_count(CounterSum *sum, size_t place, uint64_t count) {
    sum->counters[place] = saturating_add(sum->counters[place], count);
    sum->touched[place / BLOCK] = true;
}

/* Moves to the next place of a list. Returns false at its end, and fails the reader past `limit`.
 */
static inline bool next_place(Reader *reader, uint64_t *place, uint32_t limit) {
    uint64_t step = reader_uleb(reader);
    if (G_UNLIKELY(step > limit - (*place + 1)))
        reader_fail(reader);
    *place += step;
    return step > 0 && !reader->failed;
}

#define BEFORE_FIRST_PLACE UINT64_MAX

/* As next_place and then reader_uleb. A test of llc has 40,000 of these pairs, nearly all with a
 * step of one byte and a count of one to three, whose length no processor could predict. */
static inline bool next_count(Reader *reader, uint64_t *place, uint32_t limit, uint64_t *count) {
    Reader ahead = *reader;
    uint32_t word = reader_u32(&ahead);
    uint32_t step = word & 0xff;
    uint32_t last_bytes = ~word & 0x80808000;
    if (G_LIKELY(step - 1 < 0x7f && last_bytes && *place + step < limit)) {
        reader->offset += ((unsigned)__builtin_ctz(last_bytes) / 8) + 1;
        word &= last_bytes ^ (last_bytes - 1);
        *place += step;
        *count = (word >> 8 & 0x7f) | (word >> 9 & 0x7f << 7) | (word >> 10 & 0x7f << 14);
        return true;
    }
    if (!next_place(reader, place, limit))
        return false;
    *count = reader_uleb(reader);
    return true;
}

bool counts_check(const Module *module, Bytes counts, GError **error) {
    const ProfileShape *shape = &module_info(module)->shape;
    Reader reader = reader_of(counts);
    for (uint64_t place = BEFORE_FIRST_PLACE, count;
         next_count(&reader, &place, shape->counters, &count);)
        continue;
    for (uint64_t place = BEFORE_FIRST_PLACE; next_place(&reader, &place, shape->bitmap_bytes);)
        if (reader_uleb(&reader) > UINT8_MAX)
            reader_fail(&reader);
    for (uint64_t place = BEFORE_FIRST_PLACE; next_place(&reader, &place, shape->sites);) {
        for (uint64_t left = reader_uleb(&reader); left > 0 && !reader.failed; left--) {
            reader_uleb(&reader);
            reader_uleb(&reader);
        }
    }
    if (reader.failed || reader_left(&reader) > 0)
        return profile_fail(error, PROFILE_INCONSISTENT,
                            "its %zu bytes of counts are damaged, or are not those of module %s",
                            counts.size, content_hash_text(module_id(module)).text);
    return true;
}

static void add_encoded_sites(CounterSum *sum, Reader reader) {
    g_autoptr(GArray) values = g_array_new(FALSE, FALSE, sizeof(SiteValue));
    for (uint64_t place = BEFORE_FIRST_PLACE; next_place(&reader, &place, sum->shape.sites);) {
        g_array_set_size(values, (guint)reader_uleb(&reader));
        for (guint i = 0; i < values->len; i++) {
            g_array_index(values, SiteValue, i).value = reader_uleb(&reader);
            g_array_index(values, SiteValue, i).count = reader_uleb(&reader);
        }
        site_add(&sum->sites[place], (const SiteValue *)values->data, values->len, 1);
    }
}

void counter_sum_add_checked(CounterSum *sum, Bytes counts) {
    ProfileShape shape = sum->shape;
    Reader reader = reader_of(counts);
    for (uint64_t place = BEFORE_FIRST_PLACE, count;
         next_count(&reader, &place, shape.counters, &count);)
        add_count(sum, place, count);
    for (uint64_t place = BEFORE_FIRST_PLACE; next_place(&reader, &place, shape.bitmap_bytes);)
        sum->bitmap[place] |= (uint8_t)reader_uleb(&reader);
    add_encoded_sites(sum, reader);
}

bool counter_sum_add(CounterSum *sum, Bytes counts, GError **error) {
    if (!counts_check(sum->module, counts, error))
        return false;
    counter_sum_add_checked(sum, counts);
    return true;
}

/* As wide as the vectors that every x86-64 and AArch64 processor has. */
typedef uint64_t Lanes __attribute__((vector_size(16), aligned(1), may_alias));

static inline bool block_is_zero(Bytes block) {
    const Lanes *lanes = (const Lanes *)block.data;
    Lanes any = lanes[0] | lanes[1] | lanes[2] | lanes[3];
    return (any[0] | any[1]) == 0;
}

static void add_raw_counters(CounterSum *sum, Bytes counters) {
    Reader reader = reader_of(counters);
    for (size_t first = 0; reader_left(&reader) > 0; first += BLOCK) {
        Bytes block = reader_take(&reader, MIN(reader_left(&reader), BLOCK_SIZE));
        if (block.size == BLOCK_SIZE && block_is_zero(block))
            continue;
        Reader counts = reader_of(block);
        for (size_t place = first; reader_left(&counts) > 0; place++)
            add_count(sum, place, reader_u64(&counts));
    }
}

/* A single-byte counter starts at 0xff, and running its code clears it. */
static void add_raw_bytes(CounterSum *sum, Bytes counters) {
    const uint8_t *end = counters.data + counters.size;
    for (const uint8_t *at = counters.data; at < end && (at = memchr(at, 0, (size_t)(end - at)));
         at++)
        add_count(sum, (size_t)(at - counters.data), 1);
}

bool counter_sum_add_raw(CounterSum *sum, const RawProfile *raw, GError **error) {
    if (raw->flags != module_info(sum->module)->flags || raw->shape.sites != sum->shape.sites ||
        raw->counters.size != sum->shape.counters * profile_counter_size(raw->flags) ||
        raw->bitmap.size != sum->shape.bitmap_bytes)
        return profile_fail(error, PROFILE_INCONSISTENT, "its counters are not those of module %s",
                            content_hash_text(module_id(sum->module)).text);
    if (!(raw->flags & PROFILE_BYTE_COVERAGE))
        add_raw_counters(sum, raw->counters);
    else if (raw->counters.size > 0)
        add_raw_bytes(sum, raw->counters);
    for (size_t i = 0; i < raw->bitmap.size; i++)
        sum->bitmap[i] |= raw->bitmap.data[i];
    raw_values_add(raw, sum->sites);
    return true;
}

void counter_sum_add_sum(CounterSum *sum, const CounterSum *other, uint64_t weight) {
    g_assert(content_hash_equal(module_id(sum->module), module_id(other->module)));
    for (size_t block = 0; block < sum->blocks; block++)
        for (size_t i = block * BLOCK; other->touched[block] && i < (block + 1) * BLOCK; i++)
            add_count(sum, i, saturating_multiply(other->counters[i], weight));
    for (size_t i = 0; i < sum->shape.bitmap_bytes; i++)
        sum->bitmap[i] |= other->bitmap[i];
    for (size_t i = 0; i < sum->shape.sites; i++)
        site_add_site(&sum->sites[i], other->sites[i], weight);
}

void counter_sum_add_function(CounterSum *sum, uint32_t record_index, const uint64_t *counters,
                              const uint8_t *bitmap, GArray *const *sites) {
    FunctionRecord record = module_record(sum->module, record_index);
    for (size_t i = 0; i < record.counter_count; i++)
        add_count(sum, record.first_counter + i, counters[i]);
    for (size_t i = 0; i < record.bitmap_size; i++)
        sum->bitmap[record.first_bitmap_byte + i] |= bitmap[i];
    for (size_t i = 0; i < record_site_count(&record); i++)
        site_add_site(&sum->sites[record.first_site + i], sites[i], 1);
}

/* One of the three lists, being written. */
typedef struct {
    GString *out;
    const uint8_t *used;
    size_t first_bit; /* of this list's places in `used` */
    uint64_t place;
} List;

/* Writes the step to a place and returns true, if a record uses it. */
static inline bool list_step(List *list, size_t place) {
    size_t bit = list->first_bit + place;
    if (!(list->used[bit / 8] & (1U << (bit % 8))))
        return false;
    write_uleb(list->out, place - list->place);
    list->place = place;
    return true;
}

static void list_end(List *list, size_t places) {
    write_uleb(list->out, 0);
    list->first_bit += places;
    list->place = BEFORE_FIRST_PLACE;
}

/* Without a branch for each counter, which the processor could not predict. */
static inline void write_block(List *list, const uint64_t *counters, size_t block) {
    unsigned set = 0;
    for (unsigned i = 0; i < BLOCK; i++)
        set |= (unsigned)(counters[(block * BLOCK) + i] != 0) << i;
    for (; set; set &= set - 1) {
        size_t place = (block * BLOCK) + (size_t)__builtin_ctz(set);
        if (list_step(list, place))
            write_uleb(list->out, counters[place]);
    }
}

static void write_site(GString *out, const GArray *site) {
    write_uleb(out, site->len);
    for (guint i = 0; i < site->len; i++) {
        write_uleb(out, g_array_index(site, SiteValue, i).value);
        write_uleb(out, g_array_index(site, SiteValue, i).count);
    }
}

GBytes *counter_sum_encode(const CounterSum *sum) {
    GString *out = g_string_new(NULL);
    List list = {out, module_used_places(sum->module), 0, BEFORE_FIRST_PLACE};
    for (const bool *at = sum->touched, *end = at + sum->blocks;
         (at = memchr(at, true, (size_t)(end - at))); at++)
        write_block(&list, sum->counters, (size_t)(at - sum->touched));
    list_end(&list, sum->shape.counters);
    for (size_t i = 0; i < sum->shape.bitmap_bytes; i++)
        if (sum->bitmap[i] && list_step(&list, i))
            write_uleb(out, sum->bitmap[i]);
    list_end(&list, sum->shape.bitmap_bytes);
    for (size_t i = 0; i < sum->shape.sites; i++)
        if (sum->sites[i] && list_step(&list, i))
            write_site(out, sum->sites[i]);
    list_end(&list, sum->shape.sites);
    return g_string_free_to_bytes(out);
}

GBytes *counts_subtract(Module *module, Bytes counts, Bytes taken, GError **error) {
    g_autoptr(CounterSum) sum = counter_sum_new(module);
    g_autoptr(CounterSum) less = counter_sum_new(module);
    if (!counter_sum_add(sum, counts, error) || !counter_sum_add(less, taken, error))
        return NULL;
    for (size_t i = 0; i < sum->shape.counters; i++)
        sum->counters[i] -= MIN(sum->counters[i], less->counters[i]);
    for (size_t i = 0; i < sum->shape.sites; i++)
        site_subtract(&sum->sites[i], less->sites[i]);
    return counter_sum_encode(sum);
}

CounterChange counts_compare(Bytes earlier, Bytes later) {
    Reader before = reader_of(earlier);
    Reader after = reader_of(later);
    CounterChange change = COUNTERS_KEPT;
    uint64_t place_after = BEFORE_FIRST_PLACE;
    uint64_t count_after = 0;
    for (uint64_t place = BEFORE_FIRST_PLACE, count;
         next_count(&before, &place, UINT32_MAX, &count);) {
        do {
            if (!next_count(&after, &place_after, UINT32_MAX, &count_after) || place_after > place)
                return COUNTERS_CLEARED;
        } while (place_after < place);
        if (count_after < count)
            change = COUNTERS_LOWER;
    }
    return change;
}
