#include "shared/answers/prober.h"

#include "shared/answers/footprint.h"
#include "shared/order.h"

/* A function's values lie in slots: zero, then its counters, then the result of each step. A slot's
 * probe is the function's first probe plus its number; slot 0 lends its probe to "it ran". */
typedef struct {
    uint32_t left;
    uint32_t right;
    bool subtracts;
} Step;

typedef struct {
    uint32_t first_counter;
    uint32_t counter_count;
    uint32_t first_step;
    uint32_t step_count;
    uint32_t first_probe;
    bool is_mapped;
} Program;

struct Prober {
    GArray *programs; /* by first counter, once it is built */
    GArray *steps;
    uint32_t probes;
    size_t most_slots;
};

/* ---- Compiling ---- */

/* An area whose probe is still a slot of that record, or that has none. */
typedef struct {
    uint64_t name_hash;
    uint32_t record;
    guint first_area;
    guint end_area;
} Placed;

#define NO_RECORD UINT32_MAX
#define UNVISITED UINT32_MAX
#define VISITING (UINT32_MAX - 1)

typedef struct {
    const Module *module;
    Prober *prober;
    Atlas *atlas;
    GHashTable *last_records;  /* name hash to 1 + the last record of that name */
    uint32_t *earlier_records; /* 1 + the one before each record */
    GHashTable *file_numbers;  /* one of the mapping's paths to 1 + its place in the atlas */
    GHashTable *used_names;    /* name hashes of the functions that have code */
    GArray *areas;
    GArray *placed;
    GArray *slots; /* of the current function's expressions */
    GArray *stack;
} Compiler;

static uint32_t *expression_slot(const Compiler *compiler, Term term) {
    return &g_array_index(compiler->slots, uint32_t, term.index);
}

static bool is_unvisited(const Compiler *compiler, Term term) {
    return term.kind >= TERM_DIFFERENCE && *expression_slot(compiler, term) == UNVISITED;
}

/* A counter that the record lacks, and an expression that depends on itself, count as zero. */
static uint32_t known_slot(const Compiler *compiler, const Program *program, Term term) {
    if (term.kind == TERM_ZERO)
        return 0;
    if (term.kind == TERM_COUNTER)
        return term.index < program->counter_count ? 1 + term.index : 0;
    uint32_t slot = *expression_slot(compiler, term);
    return slot == VISITING ? 0 : slot;
}

/* Without recursion: the sum after a generated switch is as deep as that has cases. */
static uint32_t compile_term(Compiler *compiler, const MappedFunction *function, Program *program,
                             Term wanted) {
    GArray *stack = compiler->stack;
    if (is_unvisited(compiler, wanted))
        g_array_append_val(stack, wanted);
    while (stack->len > 0) {
        Term term = g_array_index(stack, Term, stack->len - 1);
        Expression expression = g_array_index(function->expressions, Expression, term.index);
        *expression_slot(compiler, term) = VISITING;
        if (is_unvisited(compiler, expression.left)) {
            g_array_append_val(stack, expression.left);
        } else if (is_unvisited(compiler, expression.right)) {
            g_array_append_val(stack, expression.right);
        } else {
            Step step = {known_slot(compiler, program, expression.left),
                         known_slot(compiler, program, expression.right),
                         term.kind == TERM_DIFFERENCE};
            g_array_append_val(compiler->prober->steps, step);
            *expression_slot(compiler, term) = 1 + program->counter_count + program->step_count++;
            g_array_set_size(stack, stack->len - 1);
        }
    }
    return known_slot(compiler, program, wanted);
}

/* The use of a macro counts as the first region of what it expands to. */
static Term region_term(const MappedFunction *function, const Region *const *first_regions,
                        const Region *region) {
    for (guint depth = 0; region && depth <= function->files->len; depth++) {
        if (region->kind != REGION_EXPANSION)
            return region->count;
        region = first_regions[region->expanded_file];
    }
    return (Term){TERM_ZERO, 0};
}

static uint32_t file_number(Compiler *compiler, const char *path) {
    guint number = GPOINTER_TO_UINT(g_hash_table_lookup(compiler->file_numbers, path));
    if (number == 0) {
        g_ptr_array_add(compiler->atlas->files, g_strdup(path));
        number = compiler->atlas->files->len;
        g_hash_table_insert(compiler->file_numbers, (char *)path, GUINT_TO_POINTER(number));
    }
    return number - 1;
}

/* `program` is NULL for a function that the compiler left out as unused. */
static void add_areas(Compiler *compiler, const MappedFunction *function, Program *program) {
    const Region *regions = (const Region *)function->regions->data;
    g_autofree const Region **first_regions = g_new0(const Region *, function->files->len);
    g_autofree bool *expanded = g_new0(bool, function->files->len);
    for (guint i = function->regions->len; i-- > 0;) {
        first_regions[regions[i].file] = &regions[i];
        if (regions[i].kind == REGION_EXPANSION)
            expanded[regions[i].expanded_file] = true;
    }
    Area extent = {
        .kind = AREA_FUNCTION, .first_line = UINT32_MAX, .probe = program ? 0 : NO_PROBE};
    uint32_t own_file = UINT32_MAX;
    for (guint i = 0; i < function->regions->len; i++) {
        const Region *region = &regions[i];
        if (region->kind > REGION_GAP)
            continue;
        Term term = region_term(function, first_regions, region);
        uint32_t slot = program ? compile_term(compiler, function, program, term) : 0;
        Area area = {file_number(compiler, function->files->pdata[region->file]),
                     (AreaKind)region->kind,
                     region->first_line,
                     region->first_column,
                     region->last_line,
                     region->end_column,
                     slot ? slot : NO_PROBE};
        g_array_append_val(compiler->areas, area);
        if (expanded[region->file] || region->file > own_file || region->kind == REGION_SKIPPED)
            continue;
        own_file = region->file;
        extent.file = area.file;
        extent.first_line = MIN(extent.first_line, area.first_line);
        extent.last_line = MAX(extent.last_line, area.last_line);
    }
    if (own_file != UINT32_MAX)
        g_array_append_val(compiler->areas, extent);
}

static bool is_unused(const MappedFunction *function) {
    for (guint i = 0; i < function->regions->len; i++)
        if (g_array_index(function->regions, Region, i).count.kind != TERM_ZERO)
            return false;
    return true;
}

static uint32_t find_record(const Compiler *compiler, const MappedFunction *function) {
    uint32_t next = GPOINTER_TO_UINT(
        g_hash_table_lookup(compiler->last_records, hash_key(function->name_hash)));
    while (next &&
           module_record(compiler->module, next - 1).function_hash != function->function_hash)
        next = compiler->earlier_records[next - 1];
    return next ? next - 1 : NO_RECORD;
}

static void compile_function(const MappedFunction *function, void *context) {
    Compiler *compiler = context;
    Placed placed = {function->name_hash, NO_RECORD, compiler->areas->len, 0};
    Program *program = NULL;
    if (!is_unused(function)) {
        g_hash_table_add(compiler->used_names, hash_key(function->name_hash));
        placed.record = find_record(compiler, function);
        if (placed.record == NO_RECORD) /* the linker or --only-source dropped it */
            return;
        program = &g_array_index(compiler->prober->programs, Program, placed.record);
        if (program->is_mapped)
            return;
        program->is_mapped = true;
        program->first_step = compiler->prober->steps->len;
        g_array_set_size(compiler->slots, function->expressions->len);
        for (guint i = 0; i < compiler->slots->len; i++)
            g_array_index(compiler->slots, uint32_t, i) = UNVISITED;
    }
    add_areas(compiler, function, program);
    placed.end_area = compiler->areas->len;
    g_array_append_val(compiler->placed, placed);
}

static void list_records(Compiler *compiler, uint32_t records) {
    for (uint32_t i = 0; i < records; i++) {
        FunctionRecord record = module_record(compiler->module, i);
        Program program = {.first_counter = record.first_counter,
                           .counter_count = record.counter_count};
        g_array_append_val(compiler->prober->programs, program);
        gpointer name = hash_key(record.name_hash);
        compiler->earlier_records[i] =
            GPOINTER_TO_UINT(g_hash_table_lookup(compiler->last_records, name));
        g_hash_table_insert(compiler->last_records, name, GUINT_TO_POINTER(i + 1));
    }
}

static bool number_probes(Compiler *compiler, GError **error) {
    Prober *prober = compiler->prober;
    Atlas *atlas = compiler->atlas;
    for (guint i = 0; i < prober->programs->len; i++) {
        Program *program = &g_array_index(prober->programs, Program, i);
        size_t slots =
            program->is_mapped ? 1 + (size_t)program->counter_count + program->step_count : 1;
        if (slots > PROBE_LIMIT - prober->probes)
            return profile_fail(error, PROFILE_UNSUPPORTED, "it has over %d counts", PROBE_LIMIT);
        program->first_probe = prober->probes;
        g_array_append_val(atlas->first_probes, program->first_probe);
        prober->probes += (uint32_t)slots;
        prober->most_slots = MAX(prober->most_slots, slots);
    }
    atlas->probes = prober->probes;
    return true;
}

/* A function that one source file leaves unused counts as another one compiled it, and once. */
static void place_areas(Compiler *compiler) {
    Atlas *atlas = compiler->atlas;
    for (guint i = 0; i < compiler->placed->len; i++) {
        const Placed *placed = &g_array_index(compiler->placed, Placed, i);
        if (placed->record == NO_RECORD &&
            !g_hash_table_add(compiler->used_names, hash_key(placed->name_hash)))
            continue;
        for (guint j = placed->first_area; j < placed->end_area; j++) {
            Area area = g_array_index(compiler->areas, Area, j);
            if (area.probe != NO_PROBE)
                area.probe += g_array_index(atlas->first_probes, uint32_t, placed->record);
            g_array_append_val(atlas->areas, area);
        }
    }
}

static int compare_programs(const void *first, const void *second) {
    return ORDER(((const Program *)first)->first_counter, ((const Program *)second)->first_counter);
}

Prober *prober_new(const Module *module, const CoverageMapping *mapping, Atlas **atlas,
                   GError **error) {
    g_autoptr(Prober) prober = g_new0(Prober, 1);
    prober->programs = g_array_new(FALSE, FALSE, sizeof(Program));
    prober->steps = g_array_new(FALSE, FALSE, sizeof(Step));
    uint32_t records = module_info(module)->shape.records;
    g_autoptr(Atlas) made = atlas_new(module_id(module));
    g_autoptr(GHashTable) last_records = g_hash_table_new(NULL, NULL);
    g_autofree uint32_t *earlier_records = g_new(uint32_t, records);
    g_autoptr(GHashTable) file_numbers = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) used_names = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) areas = g_array_new(FALSE, FALSE, sizeof(Area));
    g_autoptr(GArray) placed = g_array_new(FALSE, FALSE, sizeof(Placed));
    g_autoptr(GArray) slots = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    g_autoptr(GArray) stack = g_array_new(FALSE, FALSE, sizeof(Term));
    Compiler compiler = {module,          prober,       made,       last_records,
                         earlier_records, file_numbers, used_names, areas,
                         placed,          slots,        stack};
    list_records(&compiler, records);
    if ((mapping && !coverage_mapping_each(mapping, compile_function, &compiler, error)) ||
        !number_probes(&compiler, error))
        return NULL;
    place_areas(&compiler);
    g_array_sort(prober->programs, compare_programs);
    *atlas = g_steal_pointer(&made);
    return g_steal_pointer(&prober);
}

void prober_free(Prober *prober) {
    if (!prober)
        return;
    g_array_unref(prober->programs);
    g_array_unref(prober->steps);
    g_free(prober);
}

/* ---- Running ---- */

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
        const Step *step = &g_array_index(prober->steps, Step, program->first_step + i);
        size_t slot = 1 + (size_t)program->counter_count + i;
        slots[slot] = step->subtracts ? slots[step->left] - slots[step->right]
                                      : slots[step->left] + slots[step->right];
        mark(bits, program->first_probe + slot, slots[slot] != 0);
    }
}

GBytes *prober_footprint(const Prober *prober, Bytes counts) {
    size_t size = footprint_size(prober->probes);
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
    return footprint_encode((Bytes){bits, size});
}
