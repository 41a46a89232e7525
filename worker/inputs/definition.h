/* What a suite says about one test without running it: all that decides how the test is started
 * and judged. It holds only hashes. One thread. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Stands for the test's private folder, whose path differs from job to job. */
#define DEFINITION_FOLDER "/<private folder>"

/* The stored encoding has one hash for each, in this order. */
typedef enum {
    DEFINITION_RUNNER,        /* the kind of suite, and lit's own code */
    DEFINITION_CONFIGURATION, /* what the suite's tests share */
    DEFINITION_COMMAND,
    DEFINITION_FOLDER_OF_WORK,
    DEFINITION_TIMEOUT,
    DEFINITION_PROPERTIES, /* how the test is judged */
    DEFINITION_PARTS,
} DefinitionPart;

typedef struct {
    uint64_t parts[DEFINITION_PARTS];
    GTree *variables;     /* from a name to the uint64_t hash of its values */
    char *made_folder;    /* one that the suite makes for the test if it is missing, or NULL */
    char *log_folder;     /* where Automake writes the .log and .trs files of all tests, or NULL */
    const char *obstacle; /* why the test is never reused, or NULL; a static string */
} Definition;

Definition *definition_new(void);
void definition_free(Definition *definition); /* accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Definition, definition_free)

/* These add to a part, and their order matters. `text` and `words` may be NULL. */
void definition_add(Definition *definition, DefinitionPart part, const char *text);
void definition_add_number(Definition *definition, DefinitionPart part, uint64_t number);
void definition_add_words(Definition *definition, DefinitionPart part, const char *const *words);

/* Call it for each program that the suite starts for the test. */
void definition_add_environment(Definition *definition, const char *const *environment);
