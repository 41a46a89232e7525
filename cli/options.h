#pragma once

#include "shared/error.h"

/* A subcommand's --help. */
typedef struct {
    const char *arguments; /* what follows "covfarm NAME [OPTION...]"; may be NULL */
    const char *summary;
    const char *examples; /* indented lines */
} Usage;

/* A parser to which further groups of options can be added. `entries` may be NULL. */
GOptionContext *options_new(const Usage *usage, const GOptionEntry *entries);

/* Handles --help itself. Words that no G_OPTION_REMAINING entry takes are an error. */
bool options_parse(GOptionContext *context, int argc, char **argv, GError **error);
