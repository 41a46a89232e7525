/* What a test's name says about the files that it reads. Paths are a patch's. */
#pragma once

#include "coverage/index/index.h"

/* Whether a word of the test's command, or the path in a lit test's name, ends as `path` does. */
bool test_names_file(const char *test, const char *path);

/* Whether the file is this lit test itself. The name "SUITE :: PATH" does not say where the suite
 * lies, and other folders have files of the same names. So the folder from which PATH leads to the
 * file must also hold most of the suite's other tests, under one of the folders `tops`. */
bool test_is_file(const TestIndex *index, uint32_t test, const char *path, const char *const *tops);
