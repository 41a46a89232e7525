/* A C++ or Rust name taken apart at each `::`, as a demangler prints it or a person writes it. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct ScopedName ScopedName;

ScopedName *scoped_name_new(const char *text); /* any text will do */
void scoped_name_free(ScopedName *name);       /* accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ScopedName, scoped_name_free)

/* Whether `asked` is `full` with parts left out. These may be: outer scopes, anonymous and inline
 * namespaces, template arguments, parameters, qualifiers, the scopes of types, a lambda's
 * operator(), and either half of Rust's <Type as Trait>. A return type is ignored. */
bool scoped_name_matches(const ScopedName *asked, const ScopedName *full);

/* A word that the symbol of every match spells out, borrowed. It may be empty. */
const char *scoped_name_keyword(const ScopedName *asked);
