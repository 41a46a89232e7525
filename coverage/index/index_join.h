/* The per-test indexes of several jobs as one, such as those of a suite's shards. */
#pragma once

#include "coverage/index/index.h"

/* `indexes` holds TestIndex, and is not borrowed. Tests of one name become one test, which reaches
 * what any of them does. The result is narrowed if `may_be_narrowed` and one of the indexes is.
 * `name` is for messages. */
TestIndex *index_join(const GPtrArray *indexes, bool may_be_narrowed, const char *name,
                      GError **error);
