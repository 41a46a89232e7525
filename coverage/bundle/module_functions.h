/* The functions of one module's coverage mapping, each once, with their names. */
#pragma once

#include "coverage/engine/name_table.h"
#include "shared/binary/coverage_mapping.h"
#include "shared/profile/module.h"

typedef struct {
    bool is_stand_in;
    bool has_namesake; /* another source has a record of this name, which is passed over */
} FunctionTraits;

typedef struct {
    CoverageMapping *mapping;
    GArray *records;        /* of MappingRecord */
    FunctionTraits *traits; /* one for each record */
    const char **names;     /* likewise, once they are named; NULL if the module lacks the name */
    NameTable places;       /* 1 + the place of each record */
} ModuleFunctions;

/* Borrows the sections, as coverage_mapping_new does. Of the records with one name it takes the
 * first that is no stand-in, as llvm-cov does. It does not check their regions. */
ModuleFunctions *module_functions_new(Bytes file_lists, Bytes functions, GError **error);
void module_functions_free(ModuleFunctions *functions); /* accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ModuleFunctions, module_functions_free)

/* Names them from a module, which may be NULL, and from packed name tables, which it reads on every
 * CPU. The names borrow from the module, or from chunks that are added to `owner`, which frees with
 * g_string_chunk_free. */
bool module_functions_name(ModuleFunctions *functions, Module *module, const Bytes *tables,
                           size_t table_count, GPtrArray *owner, GError **error);
