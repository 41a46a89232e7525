/* The functions of one module's coverage mapping, each once, with their names. */
#pragma once

#include "coverage/engine/name_table.h"
#include "shared/binary/coverage_mapping.h"

typedef struct {
    MappingRecord record;
    const char *name; /* NULL until it is named, or if the module lacks the name */
    bool is_stand_in;
    bool has_namesake; /* another source has a record of this name, which is passed over */
} ModuleFunction;

typedef struct {
    GArray *list;     /* of ModuleFunction */
    NameTable places; /* 1 + the place of each in the list */
} ModuleFunctions;

void module_functions_clear(ModuleFunctions *functions); /* accepts one that is all zero */
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ModuleFunctions, module_functions_clear)

/* Of the records with one name it takes the first that is no stand-in, as llvm-cov does. They
 * borrow from the mapping. It does not check their regions. */
bool module_functions_read(ModuleFunctions *functions, const CoverageMapping *mapping,
                           GError **error);

/* Names them from packed name tables, on every CPU. The names are kept in chunks that are added to
 * `owner`, which frees with g_string_chunk_free. */
bool module_functions_name(ModuleFunctions *functions, const Bytes *tables, size_t table_count,
                           GPtrArray *owner, GError **error);
