/* What GNU make knows of one folder's Makefile: some of its variables, its explicit rules, and the
 * environment that it gives to recipes. */
#pragma once

#include "client/suites/suites.h"

typedef struct Makefile Makefile;

/* Asks make, and builds nothing. `command` is make with its arguments, and is emptied. Only the
 * `variables` can be looked up later. */
Makefile *makefile_read(GStrvBuilder *command, ToolRun run, const char *const *variables,
                        GError **error);
void makefile_free(Makefile *makefile);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Makefile, makefile_free)

/* These lists are borrowed, and never NULL. A variable is expanded, and split into words. */
const char *const *makefile_words(const Makefile *makefile, const char *variable);
const char *const *makefile_prerequisites(const Makefile *makefile, const char *target);
GStrv makefile_environment(const Makefile *makefile);

bool makefile_has_rule(const Makefile *makefile, const char *target);
bool makefile_has_recipe(const Makefile *makefile, const char *target);

/* A file's name as make keeps it, without "./" at its start. Borrows from the name. */
const char *makefile_name(const char *name);
