/* The tests that reach a place: a function, a source file, or some of its lines. */
#pragma once

#include "coverage/index/index.h"

/* `place` is NAME, SOURCE, SOURCE:NAME, SOURCE:LINE, SOURCE:LINE:COLUMN or SOURCE:FIRST-LAST.
 * SOURCE is a path from this folder, or the end of exactly one of the index's. Fails if the index
 * has no code there, so that a misspelling never reads as "no test". */
bool place_gather(TestIndex *index, const char *place, Gathering *into, GError **error);
