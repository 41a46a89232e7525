#include "worker/reuse/moves.h"

#include "shared/base/order.h"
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
    /* Likewise: the first place after it that does not move by the same distance. */
    uint32_t *run_ends[AREAS];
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

static uint32_t *find_run_ends(const uint32_t *targets, uint32_t size) {
    uint32_t *ends = g_new(uint32_t, size);
    for (uint32_t place = size; place-- > 0;) {
        bool goes_on = place + 1 < size && targets[place] < NUMBER_MASK &&
                       targets[place + 1] == targets[place] + 1;
        ends[place] = goes_on ? ends[place + 1] : place + 1;
    }
    return ends;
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
    for (Area area = 0; area < AREAS; area++)
        moves->run_ends[area] = find_run_ends(moves->targets[area], moves->sizes[area]);
    return moves;
}

void moves_free(Moves *moves) {
    for (Area area = 0; moves && area < AREAS; area++) {
        g_free(moves->targets[area]);
        g_free(moves->run_ends[area]);
    }
    g_free(moves);
}

/* ---- Moving counts ---- */

/* Entries of a list that all move by one distance. Only the first one's step changes, so the rest
 * is copied as it is. After a small edit, all of a test's counters make a few of these. */
typedef struct {
    /* Earlier places, until find_targets makes them later ones. */
    uint32_t first;
    uint32_t last;
    /* Offsets in the earlier counts. */
    size_t begin;
    size_t end;
} Run;

typedef struct {
    const uint32_t *run_ends;
    GArray *runs;
    Run *latest;
    uint32_t end_of_latest; /* the first place that cannot join it */
} Gathering;

static inline void gather(Gathering *gathering, uint32_t place, size_t begin, size_t end) {
    if (G_UNLIKELY(place >= gathering->end_of_latest)) {
        GArray *runs = gathering->runs;
        g_array_append_val(runs, ((Run){.first = place, .begin = begin}));
        gathering->latest = &g_array_index(runs, Run, runs->len - 1);
        gathering->end_of_latest = gathering->run_ends[place];
    }
    gathering->latest->last = place;
    gathering->latest->end = end;
}

static void read_counters(const Moves *moves, Reader *reader, GArray *runs) {
    Gathering gathering = {.run_ends = moves->run_ends[AREA_COUNTERS], .runs = runs};
    CounterReader list = counter_reader_of(reader->bytes, moves->sizes[AREA_COUNTERS]);
    for (size_t begin = 0; counter_reader_next(&list); begin = list.reader.offset)
        gather(&gathering, (uint32_t)list.place, begin, list.reader.offset);
    *reader = list.reader;
}

static void read_bitmap_or_sites(const Moves *moves, Area area, Reader *reader, GArray *runs) {
    Gathering gathering = {.run_ends = moves->run_ends[area], .runs = runs};
    size_t begin = reader->offset;
    for (uint32_t end = 0, step; (step = reader_at_most(reader, moves->sizes[area] - end)) > 0;) {
        uint32_t number = reader_at_most(reader, area == AREA_BITMAP ? UINT8_MAX : UINT32_MAX);
        for (; area == AREA_SITES && number > 0 && !reader->failed; number--) {
            reader_uleb(reader);
            reader_uleb(reader);
        }
        end += step;
        gather(&gathering, end - 1, begin, reader->offset);
        begin = reader->offset;
    }
}

/* Drops the runs that belong nowhere, and notes why in `change`. */
static void find_targets(const uint32_t *targets, GArray *runs, Change *change) {
    guint kept = 0;
    for (guint i = 0; i < runs->len; i++) {
        Run run = g_array_index(runs, Run, i);
        uint32_t target = targets[run.first];
        if (target <= NUMBER_MASK)
            g_array_index(runs, Run, kept++) = (Run){target, targets[run.last], run.begin, run.end};
        else if (target != UNUSED_PLACE && target >> KIND_SHIFT > change->kind)
            *change = (Change){target >> KIND_SHIFT, target & NUMBER_MASK};
    }
    g_array_set_size(runs, kept);
}

static int compare_runs(const void *first, const void *second) {
    return ORDER(((const Run *)first)->first, ((const Run *)second)->first);
}

/* Returns false if two runs overlap. */
static bool write_runs(GString *out, Bytes counts, GArray *runs) {
    g_array_sort(runs, compare_runs); /* the order of linking may have changed */
    uint32_t end = 0;
    for (guint i = 0; i < runs->len; i++) {
        const Run *run = &g_array_index(runs, Run, i);
        if (run->first < end)
            return false;
        Reader entries = reader_of((Bytes){counts.data + run->begin, run->end - run->begin});
        reader_uleb(&entries);
        write_uleb(out, run->first + 1 - end);
        write_bytes(out, reader_take(&entries, reader_left(&entries)));
        end = run->last + 1;
    }
    write_uleb(out, 0);
    return true;
}

GBytes *moves_apply(const Moves *moves, Bytes counts, Change *change) {
    *change = (Change){0};
    g_autoptr(GString) out = g_string_sized_new(counts.size + ULEB_MAX_SIZE);
    Reader reader = reader_of(counts);
    for (Area area = 0; area < AREAS; area++) {
        g_autoptr(GArray) runs = g_array_new(FALSE, FALSE, sizeof(Run));
        if (area == AREA_COUNTERS)
            read_counters(moves, &reader, runs);
        else
            read_bitmap_or_sites(moves, area, &reader, runs);
        find_targets(moves->targets[area], runs, change);
        if (change->kind == CHANGE_NONE && !write_runs(out, counts, runs))
            change->kind = CHANGE_REMOVED;
    }
    if (reader.failed || reader_left(&reader) > 0)
        change->kind = CHANGE_MALFORMED;
    return change->kind == CHANGE_NONE ? g_string_free_to_bytes(g_steal_pointer(&out)) : NULL;
}
