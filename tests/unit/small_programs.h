/* Builds small instrumented programs before and after an edit, and compares their fingerprints. */
#pragma once

#include "coverage/fingerprint/fingerprints.h"

#include <stdbool.h>

/* A source writes EDIT(old, new) where the two builds differ. */
typedef struct {
    const char *name;
    const char *source;
    const char *other; /* a second file of the same name, in another folder; may be NULL */
    bool is_cxx;
    const char *flags;        /* for both builds, after those of the way of building */
    const char *edited_flags; /* for the second build only */
    const char *only;         /* a pattern for the ways of building that it suits; may be NULL */
    bool in_every_way;        /* otherwise in one, unless the tests are run with `-m thorough` */
    /* Records' names, with spaces between them, by what must differ in their fingerprints. */
    const char *code;
    const char *data; /* and not the code */
    const char *either;
    const char *same;
    bool changes_common;
} EditCase;

/* Adds a test for each case, and each way in which it is built. */
void add_edit_cases(const char *group, const EditCase *cases, size_t count);

/* A folder that is removed when the tests end. */
const char *scratch_folder(void);

/* Runs a command in that folder. It must succeed. */
void run_in_scratch(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Returns the file's path. */
char *write_in_scratch(const char *name, const char *text);

/* Checks what the case expects of two files in that folder. */
void check_edit(const EditCase *edit, const char *before, const char *after);

#define COMPILER "clang-19 -w -fprofile-instr-generate -fcoverage-mapping"
#define KEEP_RELOCATIONS "-Wl,--emit-relocs"
