#include "shared/profile/counter_sum.h"

#include "shared/profile/counter_list.h"
#include "shared/profile/raw_values.h"
#include "shared/profile/values.h"

/* Counters are skipped, scanned and cleared in blocks of one cache line. */
enum {
    BLOCK = 8,
    BLOCK_SIZE = BLOCK * sizeof(uint64_t),
    BATCH = 256,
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

bool counts_check(const Module *module, Bytes counts, GError **error) {
    const ProfileShape *shape = &module_info(module)->shape;
    CounterReader counters = counter_reader_of(counts, shape->counters);
    while (counter_reader_next(&counters))
        continue;
    Reader reader = counters.reader;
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

/* llc's sum is larger than a core's cache. So counters are decoded a batch ahead, and memory
 * fetches them all at once. Returns a reader of what follows them. */
static Reader add_encoded_counters(CounterSum *sum, Bytes counts) {
    CounterSum local = *sum; /* or each addition would load its pointers anew */
    CounterReader list = counter_reader_of(counts, sum->shape.counters);
    struct {
        uint64_t place, count;
    } batch[BATCH];
    for (size_t size = BATCH; size == BATCH;) {
        for (size = 0; size < BATCH && counter_reader_next(&list); size++) {
            __builtin_prefetch(&local.counters[list.place], 1);
            batch[size].place = list.place;
            batch[size].count = list.count;
        }
        for (size_t i = 0; i < size; i++)
            add_count(&local, batch[i].place, batch[i].count);
    }
    return list.reader;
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
    Reader reader = add_encoded_counters(sum, counts);
    for (uint64_t place = BEFORE_FIRST_PLACE; next_place(&reader, &place, sum->shape.bitmap_bytes);)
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

static inline bool is_used(const uint8_t *used, size_t bit) {
    return used[bit / 8] & (1U << (bit % 8));
}

/* Without a branch for each counter, which the processor could not predict. */
static inline unsigned set_counters(const uint64_t block[BLOCK]) {
    unsigned set = 0;
#pragma GCC unroll 8
    for (unsigned i = 0; i < BLOCK; i++)
        set |= (unsigned)(block[i] != 0) << i;
    return set;
}

static void write_counters(GString *out, const CounterSum *sum, const uint8_t *used) {
    CounterWriter list = counter_writer_of(out);
    const uint64_t *counters = sum->counters;
    for (const bool *at = sum->touched, *end = at + sum->blocks;
         (at = memchr(at, true, (size_t)(end - at)));) {
        for (size_t block = (size_t)(at - sum->touched); at < end && *at; at++, block++) {
            const uint64_t *own = &counters[block * BLOCK];
            unsigned set = set_counters(own);
            for (set = set ? set & used[block] : 0; set; set &= set - 1) {
                unsigned i = (unsigned)__builtin_ctz(set);
                counter_writer_add(&list, (block * BLOCK) + i, own[i]);
            }
        }
    }
    counter_writer_end(&list);
}

/* The list of the bitmap or of the sites, being written. */
typedef struct {
    GString *out;
    const uint8_t *used;
    size_t first_bit; /* of this list's places in `used` */
    uint64_t place;
} List;

/* Writes the step to a place and returns true, if a record uses it. */
static inline bool list_step(List *list, size_t place) {
    if (!is_used(list->used, list->first_bit + place))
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

static void write_site(GString *out, const GArray *site) {
    write_uleb(out, site->len);
    for (guint i = 0; i < site->len; i++) {
        write_uleb(out, g_array_index(site, SiteValue, i).value);
        write_uleb(out, g_array_index(site, SiteValue, i).count);
    }
}

GBytes *counter_sum_encode(const CounterSum *sum) {
    GString *out = g_string_new(NULL);
    List list = {out, module_used_places(sum->module), sum->shape.counters, BEFORE_FIRST_PLACE};
    write_counters(out, sum, list.used);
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
    CounterReader before = counter_reader_of(earlier, UINT32_MAX);
    CounterReader after = counter_reader_of(later, UINT32_MAX);
    CounterChange change = COUNTERS_KEPT;
    while (counter_reader_next(&before)) {
        do {
            if (!counter_reader_next(&after) || after.place > before.place)
                return COUNTERS_CLEARED;
        } while (after.place < before.place);
        if (after.count < before.count)
            change = COUNTERS_LOWER;
    }
    return change;
}
