/* What the commands that ask a per-test index share. Standard output holds the answer alone. */
#pragma once

#include "cli/exit_code.h"
#include "cli/options/options.h"
#include "coverage/bundle/bundle.h"

#define PER_TEST_OPTION(path)                                                                      \
    {"per-test",  0,                                                                               \
     OPTION_PATH, G_OPTION_ARG_FILENAME,                                                           \
     (path),      "The index that a job's --per-test wrote, or a bundle",                          \
     "FILE"}

/* Of an index, or of a bundle that holds one. It fails if `path` is NULL. Unless `bundle` is NULL,
 * it gets that bundle if there is one, and the caller frees it. */
TestIndex *question_open(const char *path, Bundle **bundle, GError **error);

/* Whether an answer may be printed. Damage takes the place of any error that it caused. */
bool question_check(const TestIndex *index, GError **error);

/* After the answer: says what the index's job left out, and returns the exit code. */
ExitCode question_close(const TestIndex *index);
