#include "worker/reuse/moves.h"

#include "shared/profile/counter_list.h"

/* The three lists of encoded counts. */
typedef enum {
    AREA_COUNTERS,
    AREA_BITMAP,
    AREA_SITES,
    AREAS,
} Area;

/* A target is a ChangeKind in its upper bits, above a later place or a Change's function. */
enum {
    KIND_SHIFT = 28,
    NUMBER_MASK = (1 << KIND_SHIFT) - 1,
};
G_STATIC_ASSERT(PROFILE_PLACE_LIMIT <= 1 << KIND_SHIFT);
#define UNUSED_PLACE UINT32_MAX

struct Moves {
    uint32_t sizes[AREAS];
    uint32_t *targets[AREAS]; /* one for each earlier place */
};

typedef struct {
    uint32_t first;
    uint32_t count;
} Span;

static Span span_of(const FunctionRecord *record, Area area) {
    if (area == AREA_COUNTERS)
        return (Span){record->first_counter, record->counter_count};
    return area == AREA_BITMAP ? (Span){record->first_bitmap_byte, record->bitmap_size}
                               : (Span){record->first_site, record_site_count(record)};
}

/* ---- Matching functions ---- */

/* The later build's functions by name. Numbers start at 1, so that 0 can mean none. */
typedef struct {
    const Layout *layout;
    GHashTable *first; /* a name hash to the number of its first function */
    uint32_t *next;    /* for each function, the number of the next one of that name */
    bool *taken;
} Namesakes;

static ChangeKind compare(const LayoutFunction *a, const LayoutFunction *b) {
    bool same_places =
        a->record.counter_count == b->record.counter_count &&
        a->record.bitmap_size == b->record.bitmap_size &&
        memcmp(a->record.site_counts, b->record.site_counts, sizeof a->record.site_counts) == 0;
    if (!same_places || a->record.function_hash != b->record.function_hash ||
        a->fingerprint.code != b->fingerprint.code)
        return CHANGE_CODE;
    return a->fingerprint.data == b->fingerprint.data ? CHANGE_NONE : CHANGE_DATA;
}

/* Records that agree in name and function hash share a fingerprint, and a profile adds them up. So
 * any of them will do, provided that each is taken once. */
static Change match(const Namesakes *later, const LayoutFunction *function) {
    Change change = {CHANGE_REMOVED, 0};
    for (uint32_t number = GPOINTER_TO_UINT(
             g_hash_table_lookup(later->first, hash_key(function->record.name_hash)));
         number > 0; number = later->next[number - 1]) {
        if (later->taken[number - 1])
            continue;
        Change found = {compare(function, &later->layout->functions[number - 1]), number - 1};
        if (found.kind == CHANGE_NONE) {
            later->taken[found.function] = true;
            return found;
        }
        if (change.kind != CHANGE_DATA)
            change = found;
    }
    return change;
}

/* Functions may share places. Those then move only if all their functions move them alike. */
static void set_target(uint32_t *target, uint32_t value) {
    if (*target == UNUSED_PLACE || *target == value)
        *target = value;
    else
        *target = MAX(MAX(*target, value), (uint32_t)CHANGE_REMOVED << KIND_SHIFT);
}

static void add_function(Moves *moves, const Namesakes *later, const LayoutFunction *function) {
    Change change = match(later, function);
    for (Area area = 0; area < AREAS; area++) {
        Span from = span_of(&function->record, area);
        for (uint32_t i = 0; i < from.count; i++)
            set_target(
                &moves->targets[area][from.first + i],
                change.kind == CHANGE_NONE
                    ? span_of(&later->layout->functions[change.function].record, area).first + i
                    : (uint32_t)change.kind << KIND_SHIFT | change.function);
    }
}

Moves *moves_new(const Layout *earlier, const Layout *later) {
    Moves *moves = g_new(Moves, 1);
    *moves = (Moves){
        .sizes = {earlier->shape.counters, earlier->shape.bitmap_bytes, earlier->shape.sites}};
    for (Area area = 0; area < AREAS; area++) {
        size_t size = ((size_t)moves->sizes[area] + 1) * sizeof(uint32_t);
        moves->targets[area] = memset(g_malloc(size), 0xff, size);
    }
    g_autoptr(GHashTable) first = g_hash_table_new(NULL, NULL);
    g_autofree uint32_t *next = g_new(uint32_t, later->shape.records);
    g_autofree bool *taken = g_new0(bool, later->shape.records);
    for (uint32_t number = later->shape.records; number > 0; number--) {
        void *name = hash_key(later->functions[number - 1].record.name_hash);
        next[number - 1] = GPOINTER_TO_UINT(g_hash_table_lookup(first, name));
        g_hash_table_insert(first, name, GUINT_TO_POINTER(number));
    }
    for (uint32_t i = 0; i < earlier->shape.records; i++)
        add_function(moves, &(Namesakes){later, first, next, taken}, &earlier->functions[i]);
    return moves;
}

void moves_free(Moves *moves) {
    for (Area area = 0; moves && area < AREAS; area++)
        g_free(moves->targets[area]);
    g_free(moves);
}

/* ---- Moving counts ---- */

typedef struct {
    uint32_t place;
    uint32_t size; /* of what follows its step, which starts at `offset` in the earlier counts */
    size_t offset;
} Item;

static int compare_items(const void *first, const void *second) {
    uint32_t a = ((const Item *)first)->place;
    uint32_t b = ((const Item *)second)->place;
    return (a > b) - (a < b);
}

static void skip_value(Reader *reader, Area area) {
    uint64_t number = reader_uleb(reader);
    for (; area == AREA_SITES && number > 0 && !reader->failed; number--) {
        reader_uleb(reader);
        reader_uleb(reader);
    }
}

/* Returns the number of items, for which there is room. */
static size_t read_list(const Moves *moves, Area area, Reader *reader, Item *items,
                        Change *change) {
    size_t count = 0;
    for (uint64_t end = 0, step; (step = reader_uleb(reader)) > 0;) {
        size_t offset = reader->offset;
        skip_value(reader, area);
        if (reader->failed || step > moves->sizes[area] - end) {
            reader_fail(reader);
            break;
        }
        end += step;
        uint32_t target = moves->targets[area][end - 1];
        if (target <= NUMBER_MASK)
            items[count++] = (Item){target, (uint32_t)(reader->offset - offset), offset};
        else if (target != UNUSED_PLACE && target >> KIND_SHIFT > change->kind)
            *change = (Change){target >> KIND_SHIFT, target & NUMBER_MASK};
    }
    return count;
}

/* Returns false if two items have one place. */
static bool write_list(GString *out, Bytes counts, Item *items, size_t count) {
    for (size_t i = 1; i < count; i++)
        if (items[i].place < items[i - 1].place)
            qsort(items, count, sizeof *items,
                  compare_items); /* the order of linking has changed */
    for (size_t i = 0, end = 0; i < count; end = items[i++].place + 1) {
        if (items[i].place < end)
            return false;
        write_uleb(out, items[i].place + 1 - end);
        for (size_t j = 0; j < items[i].size; j++)
            write_number(out, counts.data[items[i].offset + j], 1);
    }
    write_uleb(out, 0);
    return true;
}

/* Most builds keep their functions in order, and their counters then move in one pass. Otherwise,
 * or if a counter belongs nowhere, this returns false and leaves `reader` as it was. */
static bool move_counters_in_order(const Moves *moves, Reader *reader, GString *out) {
    const uint32_t *targets = moves->targets[AREA_COUNTERS];
    CounterReader from = counter_reader_of(reader->bytes, moves->sizes[AREA_COUNTERS]);
    CounterWriter to = counter_writer_of(out);
    while (counter_reader_next(&from)) {
        uint32_t target = targets[from.place];
        if (target > NUMBER_MASK || target < to.place + 1) {
            g_string_truncate(out, 0);
            return false;
        }
        counter_writer_add(&to, target, from.count);
    }
    counter_writer_end(&to);
    *reader = from.reader;
    return true;
}

GBytes *moves_apply(const Moves *moves, Bytes counts, Change *change) {
    *change = (Change){0};
    g_autoptr(GString) out = g_string_sized_new(counts.size + ULEB_MAX_SIZE);
    Reader reader = reader_of(counts);
    Area first = move_counters_in_order(moves, &reader, out) ? AREA_BITMAP : AREA_COUNTERS;
    g_autofree Item *items = g_new(Item, (reader_left(&reader) / 2) + 1);
    for (Area area = first; area < AREAS; area++) {
        size_t count = read_list(moves, area, &reader, items, change);
        if (change->kind == CHANGE_NONE && !write_list(out, counts, items, count))
            change->kind = CHANGE_REMOVED;
    }
    if (reader.failed || reader_left(&reader) > 0)
        change->kind = CHANGE_MALFORMED;
    return change->kind == CHANGE_NONE ? g_string_free_to_bytes(g_steal_pointer(&out)) : NULL;
}
