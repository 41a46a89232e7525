#include "client/ship/programs.h"

#include "client/ship/named.h"
#include "client/ship/roots.h"
#include "shared/base/order.h"
#include "shared/binary/binary.h"
#include "shared/binary/platform.h"
#include "shared/llvm/lit_program.h"
#include "shared/os/files.h"
#include "shared/os/paths.h"

static GHashTable *set_new(void) {
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

static bool contains(Bytes file, const char *text) {
    return file.data && memmem(file.data, file.size, text, strlen(text)) != NULL;
}

typedef enum {
    NOT_COMPILED,
    PLAIN,
    INSTRUMENTED,
} Make;

static Make make_of(const char *path) {
    g_autoptr(GBytes) mapped = map_file(path, NULL);
    Bytes file = mapped ? bytes_of(mapped) : (Bytes){0};
    g_auto(ProgramNeeds) needs = program_needs(file);
    if (needs.foreign) /* by the counters' section, as ELF and Mach-O name it, and as PE does */
        return contains(file, "__llvm_prf_cnts") || contains(file, ".lprfc") ? INSTRUMENTED
                                                                             : NOT_COMPILED;
    g_autoptr(Binary) binary = needs.loader ? binary_open(path, NULL) : NULL;
    if (!binary)
        return NOT_COMPILED;
    return binary_facts(binary)->is_instrumented ? INSTRUMENTED : PLAIN;
}

static void add_built(const GPtrArray *executables, GHashTable *programs) {
    g_autoptr(GHashTable) folders = set_new();
    g_autoptr(GPtrArray) compiled = g_ptr_array_new();
    for (guint i = 0; i < executables->len; i++) {
        Make make = make_of(executables->pdata[i]);
        if (make == INSTRUMENTED)
            g_hash_table_add(folders, g_path_get_dirname(executables->pdata[i]));
        if (make != NOT_COMPILED)
            g_ptr_array_add(compiled, executables->pdata[i]);
    }
    for (guint i = 0; i < compiled->len; i++) {
        g_autofree char *folder = g_path_get_dirname(compiled->pdata[i]);
        if (g_hash_table_contains(folders, folder))
            g_hash_table_add(programs, g_strdup(compiled->pdata[i]));
    }
}

static void add_if_shipped(const char *path, const Shipment *shipment, GHashTable *programs) {
    g_autofree char *real = path_resolve(path);
    if (roots_hold(shipment, real) && g_file_test(real, G_FILE_TEST_IS_EXECUTABLE))
        g_hash_table_add(programs, g_steal_pointer(&real));
}

static void add_named(const JobSpec *spec, const Shipment *shipment, GHashTable *programs) {
    g_autoptr(GPtrArray) named = programs_named_by(spec);
    for (guint i = 0; i < named->len; i++)
        add_if_shipped(named->pdata[i], shipment, programs);
    g_autofree char *lit =
        spec->suite->kind == SUITE_KIND__LIT ? lit_find_program(spec->suite, NULL) : NULL;
    if (lit)
        add_if_shipped(lit, shipment, programs);
}

/* Moves a set's strings into a repeated field, in order. */
static void fill_field(GHashTable *set, char ***field, size_t *count) {
    guint size;
    *field = (char **)g_hash_table_get_keys_as_array(set, &size);
    *count = size;
    g_hash_table_steal_all(set);
    qsort((void *)*field, size, sizeof **field, compare_string_pointers);
}

void programs_choose(JobSpec *spec, const Inventory *inventory) {
    Shipment *shipment = spec->shipment;
    g_autoptr(GHashTable) programs = set_new();
    add_built(inventory->executables, programs);
    add_named(spec, shipment, programs);
    fill_field(programs, &shipment->programs, &shipment->n_programs);
    const char *platform = common_platform(shipment->programs, shipment->n_programs);
    if (platform)
        spec->platform = g_strdup(platform);
    g_autoptr(GHashTable) folders = set_new();
    for (guint i = 0; i < inventory->libraries->len; i++)
        g_hash_table_add(folders, g_path_get_dirname(inventory->libraries->pdata[i]));
    fill_field(folders, &shipment->library_folders, &shipment->n_library_folders);
}
