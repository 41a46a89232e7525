/* The uses of macros in one source file, with what ran inside each. The counts of a template's
 * instances add. */
#pragma once

#include "coverage/site/documents.h"

typedef struct MacroUses MacroUses;

MacroUses *macro_uses_new(void);
void macro_uses_free(MacroUses *uses);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MacroUses, macro_uses_free)

MacroUserVisitor macro_uses_add; /* its context is the MacroUses */

/* Appends the member "macros" to an open object. */
void put_macro_uses(GString *out, CoverageSite *site, const MacroUses *uses);
