/* The functions of one module's coverage mapping, each once, with their names. llc has some 300,000
 * with 70 MB of names, so they are decoded and named on every CPU. */
#pragma once

#include "shared/binary/coverage_mapping.h"

typedef struct {
    MappingRecord record;
    const char *source; /* the mapping's path of the file that defines it */
    const char *name;   /* NULL until it is named, or if the module lacks the name */
    bool is_stand_in;
    bool has_namesake; /* in another unit, whose mapping the linker dropped; set with the name */
} ModuleFunction;

/* Returns ModuleFunction. Of the records with one name it takes the first that is no stand-in, as
 * llvm-cov does. They borrow from the mapping. */
GArray *module_functions_of(const CoverageMapping *mapping, GError **error);

/* Names them from packed name tables. Unless `all`, it names only those that may have a namesake.
 * The names are kept in chunks that are added to `owner`, which frees with g_string_chunk_free. */
bool module_functions_name(GArray *functions, const CoverageMapping *mapping, const Bytes *tables,
                           size_t table_count, bool all, GPtrArray *owner, GError **error);
