/* What some tests did with each module: a worker's next delta, or a whole job. */
#pragma once

#include "proto/message.h"
#include "shared/profile/counter_sum.h"

typedef struct {
    ModuleUse *use;  /* without its counts */
    CounterSum *sum; /* NULL if the module was left out */
} ModuleTotal;

typedef struct ModuleTotals ModuleTotals;

ModuleTotals *module_totals_new(void);
void module_totals_free(ModuleTotals *totals); /* accepts NULL */

/* The module with this id, if one was ever added. Borrowed. */
Module *module_totals_find(const ModuleTotals *totals, const ContentHash *id);

/* Makes module_totals_find know a module that has no counts yet. */
void module_totals_keep(ModuleTotals *totals, Module *module);

/* `module` is the one that `use` names, or NULL if that was left out. The counts have passed
 * counts_check. Of several paths to one module, the first in byte order is kept. */
void module_totals_add(ModuleTotals *totals, const ModuleUse *use, Module *module);

/* The borrowed totals of the modules that were used, by path and then by id. */
GPtrArray *module_totals_list(const ModuleTotals *totals);

Counts *module_totals_encode(const ModuleTotals *totals);

/* Starts again from zero, but keeps the counted modules and the room for their sums. */
void module_totals_clear(ModuleTotals *totals);
