/* What a test's name says about the files that it reads. Paths are a patch's. */
#pragma once

#include "coverage/index/index.h"

#define SUITE_SEPARATOR " :: " /* after a lit suite's name, or that of a program with tests */

/* Whether a word of the test's command, or the path in a lit test's name, ends as `path` does. */
bool test_names_file(const char *test, const char *path);

/* Whether the file is this lit test itself. The name "SUITE :: PATH" does not say where the suite
 * lies, and other folders have files of the same names. So the folder from which PATH leads to the
 * file must also hold most of the suite's other tests, under one of the folders `tops`. */
bool test_is_file(const TestIndex *index, uint32_t test, const char *path, const char *const *tops);

/* The name that a file would have as a lit test beside those of the index, or NULL. It must lie
 * under the folder that holds all of a suite's tests, and end as one of their files does. */
char *test_name_of_file(const TestIndex *index, const char *path, const char *const *tops);
