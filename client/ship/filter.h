/* What is left out of a shipment. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct {
    const char *const *globs; /* from filter_globs() */
    const GPtrArray *paths;   /* with no link in them; their spare names go too */
    bool omits_git;
    bool omits_objects; /* the object files of a build */
} Filter;

/* The globs as typed, and those from /, ~/ or ../ also as the walk spells them: absolute, with no
 * link on the way. `typed` may be NULL. */
GStrv filter_globs(const char *const *typed);

/* For an entry under `root`. */
bool filter_omits(const Filter *filter, const char *root, const char *path, bool is_folder);

/* Whether it lies where suites keep their inputs, which may be programs for any system. */
bool is_test_input(const char *root, const char *path);
