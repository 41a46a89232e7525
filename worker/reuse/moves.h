/* Where each count of an earlier build of a module belongs in a later build. Functions are matched
 * by name and function hash. The counts of a function whose fingerprint differs belong nowhere.
 * It never changes once it is made. */
#pragma once

#include "worker/reuse/layout.h"

typedef struct Moves Moves;

Moves *moves_new(const Layout *earlier, const Layout *later); /* borrows neither */
void moves_free(Moves *moves);                                /* accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Moves, moves_free)

/* In rising order of how well they explain why a test must run. */
typedef enum {
    CHANGE_NONE,
    CHANGE_MALFORMED, /* the counts are not those of the earlier build */
    CHANGE_REMOVED,
    CHANGE_DATA,
    CHANGE_CODE,
} ChangeKind;

typedef struct {
    ChangeKind kind;
    uint32_t function; /* its place in the later layout, for CHANGE_DATA and CHANGE_CODE */
} Change;

/* Takes and gives counts as counter_sum.h encodes them. Returns NULL if any belongs nowhere, and
 * `change` then tells of one such function. Counts in places that no function uses are dropped. The
 * result is well formed, and fits the later layout. */
GBytes *moves_apply(const Moves *moves, Bytes counts, Change *change);
