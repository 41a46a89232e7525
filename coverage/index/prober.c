#include "coverage/index/prober.h"

#include "coverage/index/prober_programs.h"
#include "shared/base/order.h"

/* One function's areas, whose probes are still slots of its record. */
typedef struct {
    uint64_t name_hash;
    uint32_t record;
    guint first_area;
    guint end_area;
} Placed;

#define NO_RECORD UINT32_MAX

typedef struct {
    const Module *module;
    const CoverageMapping *mapping;
    Prober *prober;
    ProbeMap *probe_map;
    GHashTable *last_records;  /* name hash to 1 + the last record of that name */
    uint32_t *earlier_records; /* 1 + the one before each record */
    GHashTable *file_numbers;  /* one of the mapping's paths to 1 + its place in the probe map */
    GHashTable *used_names;    /* name hashes of the functions that have code */
    GArray *areas;
    GArray *placed;
} Compiler;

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
        g_ptr_array_add(compiler->probe_map->files, g_strdup(path));
        number = compiler->probe_map->files->len;
        g_hash_table_insert(compiler->file_numbers, (char *)path, GUINT_TO_POINTER(number));
    }
    return number - 1;
}

/* `formula` is NULL for a function that the compiler left out as unused. */
static void add_areas(Compiler *compiler, const MappedFunction *function, Formula *formula) {
    const Region *regions = (const Region *)function->regions->data;
    g_autofree const Region **first_regions = g_new0(const Region *, function->files->len);
    g_autofree bool *expanded = g_new0(bool, function->files->len);
    for (guint i = function->regions->len; i-- > 0;) {
        first_regions[regions[i].file] = &regions[i];
        if (regions[i].kind == REGION_EXPANSION)
            expanded[regions[i].expanded_file] = true;
    }
    Area extent = {
        .kind = AREA_FUNCTION, .first_line = UINT32_MAX, .probe = formula ? 0 : NO_PROBE};
    uint32_t own_file = UINT32_MAX;
    for (guint i = 0; i < function->regions->len; i++) {
        const Region *region = &regions[i];
        if (region->kind > REGION_GAP)
            continue;
        Term term = region_term(function, first_regions, region);
        uint32_t slot = formula ? formula_slot(formula, term) : 0;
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

/* The function's last record among the one given (plus 1) and the earlier ones of its name. */
static uint32_t find_record(const Compiler *compiler, const MappedFunction *function,
                            uint32_t next) {
    while (next &&
           module_record(compiler->module, next - 1).function_hash != function->function_hash)
        next = compiler->earlier_records[next - 1];
    return next ? next - 1 : NO_RECORD;
}

static void compile_program(Compiler *compiler, const MappedFunction *function, Program *program) {
    g_auto(Formula) formula = formula_of(function, program->counter_count);
    add_areas(compiler, function, &formula);
    program->is_mapped = true;
    program->first_step = compiler->prober->steps->len;
    program->step_count = formula.steps->len;
    g_array_append_vals(compiler->prober->steps, formula.steps->data, formula.steps->len);
}

static void place_function(Compiler *compiler, const MappedFunction *function, uint32_t record) {
    Placed placed = {function->name_hash, record, compiler->areas->len, 0};
    if (record == NO_RECORD) {
        add_areas(compiler, function, NULL);
    } else {
        Program *program = &g_array_index(compiler->prober->programs, Program, record);
        if (program->is_mapped)
            return;
        compile_program(compiler, function, program);
    }
    placed.end_area = compiler->areas->len;
    g_array_append_val(compiler->placed, placed);
}

/* There is no record if the linker or --only-source dropped it. There are several for a static
 * function of two units with one name: all are this function if it lies in a header, and otherwise
 * only the first is. */
static void compile_function(const MappedFunction *function, void *context) {
    Compiler *compiler = context;
    if (is_unused(function)) {
        place_function(compiler, function, NO_RECORD);
        return;
    }
    gpointer name = hash_key(function->name_hash);
    g_hash_table_add(compiler->used_names, name);
    uint32_t record = find_record(
        compiler, function, GPOINTER_TO_UINT(g_hash_table_lookup(compiler->last_records, name)));
    for (uint32_t earlier; record != NO_RECORD; record = earlier) {
        earlier = find_record(compiler, function, compiler->earlier_records[record]);
        if (earlier == NO_RECORD || !coverage_mapping_has_namesake_unit(
                                        compiler->mapping, mapped_function_source(function)))
            place_function(compiler, function, record);
    }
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
    ProbeMap *probe_map = compiler->probe_map;
    for (guint i = 0; i < prober->programs->len; i++) {
        Program *program = &g_array_index(prober->programs, Program, i);
        size_t slots =
            program->is_mapped ? 1 + (size_t)program->counter_count + program->step_count : 1;
        if (slots > PROBE_LIMIT - prober->probes)
            return profile_fail(error, PROFILE_UNSUPPORTED, "it has over %d counts", PROBE_LIMIT);
        program->first_probe = prober->probes;
        g_array_append_val(probe_map->first_probes, program->first_probe);
        prober->probes += (uint32_t)slots;
        prober->most_slots = MAX(prober->most_slots, slots);
    }
    probe_map->probes = prober->probes;
    return true;
}

/* A function that one source file leaves unused counts as another one compiled it, and once. */
static void place_areas(Compiler *compiler) {
    ProbeMap *probe_map = compiler->probe_map;
    for (guint i = 0; i < compiler->placed->len; i++) {
        const Placed *placed = &g_array_index(compiler->placed, Placed, i);
        if (placed->record == NO_RECORD &&
            !g_hash_table_add(compiler->used_names, hash_key(placed->name_hash)))
            continue;
        for (guint j = placed->first_area; j < placed->end_area; j++) {
            Area area = g_array_index(compiler->areas, Area, j);
            if (area.probe != NO_PROBE)
                area.probe += g_array_index(probe_map->first_probes, uint32_t, placed->record);
            g_array_append_val(probe_map->areas, area);
        }
    }
}

static int compare_programs(const void *first, const void *second) {
    return ORDER(((const Program *)first)->first_counter, ((const Program *)second)->first_counter);
}

Prober *prober_new(const Module *module, const CoverageMapping *mapping, ProbeMap **probe_map,
                   GError **error) {
    g_autoptr(Prober) prober = g_new0(Prober, 1);
    prober->programs = g_array_new(FALSE, FALSE, sizeof(Program));
    prober->steps = g_array_new(FALSE, FALSE, sizeof(Step));
    uint32_t records = module_info(module)->shape.records;
    g_autoptr(ProbeMap) made = probe_map_new(module_id(module));
    g_autoptr(GHashTable) last_records = g_hash_table_new(NULL, NULL);
    g_autofree uint32_t *earlier_records = g_new(uint32_t, records);
    g_autoptr(GHashTable) file_numbers = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) used_names = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) areas = g_array_new(FALSE, FALSE, sizeof(Area));
    g_autoptr(GArray) placed = g_array_new(FALSE, FALSE, sizeof(Placed));
    Compiler compiler = {.module = module,
                         .mapping = mapping,
                         .prober = prober,
                         .probe_map = made,
                         .last_records = last_records,
                         .earlier_records = earlier_records,
                         .file_numbers = file_numbers,
                         .used_names = used_names,
                         .areas = areas,
                         .placed = placed};

    list_records(&compiler, records);
    if ((mapping && !coverage_mapping_each(mapping, compile_function, &compiler, error)) ||
        !number_probes(&compiler, error))
        return NULL;
    place_areas(&compiler);
    g_array_sort(prober->programs, compare_programs);
    *probe_map = g_steal_pointer(&made);
    return g_steal_pointer(&prober);
}

void prober_free(Prober *prober) {
    if (!prober)
        return;
    g_array_unref(prober->programs);
    g_array_unref(prober->steps);
    g_free(prober);
}
